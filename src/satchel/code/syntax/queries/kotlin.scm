(class_declaration name: (_) @name) @class
(object_declaration name: (_) @name) @class
(function_declaration name: (_) @name) @function
(type_alias type: (identifier) @name) @type
(enum_entry (identifier) @name) @variable
(source_file (property_declaration (variable_declaration (identifier) @name)) @variable)
(class_body (property_declaration (variable_declaration (identifier) @name)) @variable)

(call_expression . (identifier) @use)
(navigation_expression (identifier) @use)
(user_type (identifier) @use)
