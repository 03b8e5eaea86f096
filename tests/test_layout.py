"""What import-linter's layers do not hold."""

import graphlib

import grimp

from opgrader.catalog import TASKS
from opgrader.judging.spec import Task


def test_no_module_is_on_an_import_cycle():
    graph = grimp.build_graph("opbook", "opgrader", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_a_task_is_composed_and_not_inherited():
    assert {type(task) for task in TASKS.values()} == {Task} and not Task.__subclasses__()
