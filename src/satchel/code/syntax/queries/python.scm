(class_definition name: (identifier) @name) @class
(function_definition name: (identifier) @name) @function
(module (expression_statement (assignment left: (identifier) @name) @variable))
(module (type_alias_statement left: (type (identifier) @name)) @type)
(class_definition body: (block (expression_statement (assignment left: (identifier) @name) @variable)))

(call function: (identifier) @use)
(call function: (attribute attribute: (identifier) @use))
(class_definition superclasses: (argument_list [(identifier) @use (attribute attribute: (identifier) @use)]))
(decorator (identifier) @use)
(type (identifier) @use)
(dotted_name (identifier) @use)
