(class name: (_) @name) @class
(module name: (_) @name) @module
(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(assignment left: (constant) @name) @variable
(alias name: (_) @name) @variable
((call method: (identifier) @_callee arguments: (argument_list (simple_symbol) @name)) @variable
  (#any-of? @_callee "attr_reader" "attr_accessor"))
((call method: (identifier) @_callee arguments: (argument_list . (simple_symbol) @name)) @variable
  (#eq? @_callee "alias_method"))

(call method: (identifier) @use)
(constant) @use
