(create_table (object_reference name: (_) @name)) @type
(create_view (object_reference name: (_) @name)) @type
(create_materialized_view (object_reference name: (_) @name)) @type
(create_type (object_reference name: (_) @name)) @type
(create_function (keyword_function) . (object_reference name: (_) @name)) @function
(create_procedure (keyword_procedure) . (object_reference name: (_) @name)) @function
(create_trigger (keyword_trigger) . (object_reference name: (_) @name)) @function
(create_index column: (_) @name) @variable
(create_table (column_definitions (column_definition name: (_) @name) @variable))

(object_reference name: (_) @use)
