(function_declaration name: (_) @name) @function
(assignment_statement (variable_list . name: (_) @name) (expression_list . value: (function_definition) @value)) @function
(field name: (identifier) @name value: (function_definition) @value) @function
(chunk (variable_declaration (assignment_statement (variable_list name: (identifier) @name)) @variable))

(function_call name: [(identifier) @use (dot_index_expression field: (_) @use) (method_index_expression method: (_) @use)])
