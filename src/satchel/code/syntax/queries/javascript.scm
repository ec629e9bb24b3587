(class_declaration name: (_) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)] @value) @function
(variable_declarator name: (identifier) @name value: (class) @value) @class
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)] @value) @function
(assignment_expression
  left: (member_expression object: (_) @owner property: (property_identifier) @name)
  right: [(arrow_function) (function_expression)] @value) @function
(function_expression name: (identifier) @name) @function
(program (lexical_declaration (variable_declarator name: (identifier) @name) @variable))
(program (variable_declaration (variable_declarator name: (identifier) @name) @variable))
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @variable))
(export_statement (variable_declaration (variable_declarator name: (identifier) @name) @variable))

(call_expression function: [(identifier) @use (member_expression property: (property_identifier) @use)])
(new_expression constructor: [(identifier) @use (member_expression property: (property_identifier) @use)])
(import_specifier name: (identifier) @use)
(import_clause (identifier) @use)
(import_statement source: (string) @import)
(call_expression function: (identifier) @_callee arguments: (arguments . (string) @import) (#eq? @_callee "require"))
