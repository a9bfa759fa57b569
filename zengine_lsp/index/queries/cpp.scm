; Used together with c.scm.
(class_specifier name: (type_identifier) @name body: (_)) @class
(alias_declaration name: (type_identifier) @name) @type
(function_declarator declarator: (field_identifier) @name) @method
(function_declarator
  declarator: (qualified_identifier
    name: [(identifier) @name (qualified_identifier name: (identifier) @name)])) @method

(field_identifier) @reference
(namespace_identifier) @reference
