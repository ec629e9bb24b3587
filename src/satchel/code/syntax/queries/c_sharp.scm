(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(delegate_declaration name: (_) @name) @type
(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(local_function_statement name: (_) @name) @function
(property_declaration name: (_) @name) @variable
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name))) @variable
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @variable
(enum_member_declaration name: (_) @name) @variable

(invocation_expression function: [(identifier) @use (member_access_expression name: (identifier) @use)])
(member_access_expression expression: (identifier) @use)
(object_creation_expression type: (identifier) @use)
(variable_declaration type: (identifier) @use)
(parameter type: (identifier) @use)
(base_list (identifier) @use)
(generic_name (identifier) @use)
(type_argument_list (identifier) @use)
