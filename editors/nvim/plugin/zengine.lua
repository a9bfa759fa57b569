require("zengine.entry")
