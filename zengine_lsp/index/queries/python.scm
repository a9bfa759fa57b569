(class_definition name: (identifier) @name) @class
(function_definition name: (identifier) @name) @function
(module (expression_statement (assignment left: (identifier) @name) @variable))

(call function: [(identifier) @reference (attribute attribute: (identifier) @reference)])
(class_definition
  superclasses: (argument_list [(identifier) @reference (attribute attribute: (identifier) @reference)]))
(import_from_statement name: (dotted_name (identifier) @reference))
