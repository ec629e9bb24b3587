; What the TypeScript grammar spells differently.
(field_definition property: (_) @name value: [(arrow_function) (function_expression)] @value) @function

(class_heritage (identifier) @use)
