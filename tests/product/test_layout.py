"""The shape of the source tree."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_in_a_circle():
    """Imports inside functions, and those only for type checking, count too."""
    graph = grimp.build_graph("satchel", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "satchel.agent.agent" in imports["satchel.agent.loop"]
    TopologicalSorter(imports).prepare()  # its CycleError names the circle
