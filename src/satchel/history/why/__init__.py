"""Why a line is there: the edit that wrote it, the request behind that, and what the agent said."""
