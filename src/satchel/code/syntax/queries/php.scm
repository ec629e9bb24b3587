(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(trait_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @function
(const_declaration (const_element . (name) @name)) @variable
(enum_case name: (_) @name) @variable

(function_call_expression function: (name) @use)
(member_call_expression name: (name) @use)
(scoped_call_expression name: (name) @use)
(scoped_call_expression scope: (name) @use)
(object_creation_expression (name) @use)
(qualified_name (name) @use)
(named_type (name) @use)
(base_clause (name) @use)
(class_interface_clause (name) @use)
