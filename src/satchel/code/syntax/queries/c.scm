; A name lies at the bottom of its declarator, however many pointers are wrapped round it.
(function_definition declarator: (_) @declarator) @function
(struct_specifier name: (_) @name body: (_)) @type
(union_specifier name: (_) @name body: (_)) @type
(enum_specifier name: (_) @name body: (_)) @type
(type_definition declarator: (_) @declarator) @type
(preproc_function_def name: (_) @name) @function
(preproc_def name: (_) @name value: (_)) @variable
(translation_unit (declaration declarator: (init_declarator) @declarator) @variable)
(declaration declarator: [(function_declarator) (pointer_declarator declarator: (function_declarator))] @declarator) @prototype
(enumerator name: (_) @name) @variable

(call_expression function: [(identifier) @use (field_expression field: (field_identifier) @use)])
(type_identifier) @use
(preproc_include path: (_) @import)
