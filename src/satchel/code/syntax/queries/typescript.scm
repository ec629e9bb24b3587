(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(internal_module name: (identifier) @name) @module
(ambient_declaration (function_signature name: (_) @name) @function)
(interface_body (method_signature name: (property_identifier) @name) @function)
(abstract_method_signature name: (_) @name) @function
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)] @value) @function
(public_field_definition "static" name: (_) @name) @variable
(enum_body name: (property_identifier) @name @variable)
(enum_assignment name: (property_identifier) @name) @variable

(extends_clause value: (identifier) @use)
(type_identifier) @use
