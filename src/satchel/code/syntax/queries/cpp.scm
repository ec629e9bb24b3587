(class_specifier name: (_) @name body: (_)) @class
(alias_declaration name: (_) @name) @type
(namespace_definition name: (_) @name) @module
(field_declaration declarator: [(function_declarator) (pointer_declarator declarator: (function_declarator)) (reference_declarator (function_declarator))] @declarator) @prototype

(call_expression function: (qualified_identifier name: (identifier) @use))
(call_expression function: (template_function name: (identifier) @use))
