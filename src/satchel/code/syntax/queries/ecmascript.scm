; What the TypeScript grammar spells differently.
(field_definition property: (_) @name value: [(arrow_function) (function_expression)] @value) @function
(field_definition "static" property: (_) @name) @variable

(class_heritage (identifier) @use)
