(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name) @function
(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(union_item name: (_) @name) @type
(type_item name: (_) @name) @type
(trait_item name: (_) @name) @type
(impl_item type: (_) @name) @impl
(mod_item name: (_) @name body: (_)) @module
(const_item name: (_) @name) @variable
(static_item name: (_) @name) @variable
(enum_variant name: (_) @name) @variable

(call_expression function: [(identifier) @use (field_expression field: (_) @use)])
(scoped_identifier name: (identifier) @use)
(scoped_identifier path: (identifier) @use)
(use_list (identifier) @use)
(macro_invocation macro: (identifier) @use)
(type_identifier) @use
