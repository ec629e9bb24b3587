(class_specifier name: (_) @name body: (_)) @class
(alias_declaration name: (_) @name) @type
(namespace_definition name: (_) @name) @module
(field_declaration declarator: [(function_declarator) (pointer_declarator declarator: (function_declarator)) (reference_declarator (function_declarator))] @declarator) @prototype
(declaration_list (declaration declarator: (init_declarator) @declarator) @variable)
(field_declaration (storage_class_specifier) declarator: (field_identifier) @name default_value: (_)) @variable

(call_expression function: (qualified_identifier name: (identifier) @use))
(call_expression function: (template_function name: (identifier) @use))
