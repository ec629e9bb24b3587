; A block is named by its labels: `resource "aws_s3_bucket" "logs"` is aws_s3_bucket.logs.
(config_file (body (block (identifier) . (string_lit (template_literal) @name) . (block_start)) @type))
(config_file (body (block (string_lit (template_literal) @owner) . (string_lit (template_literal) @name) . (block_start)) @type))
((block . (identifier) @_callee (body (attribute . (identifier) @name) @variable)) (#eq? @_callee "locals"))

(get_attr (identifier) @use)
