"""Checks `loomway plan --algorithm greedy` against the judge's greedy and its replay.

    compare_greedy.py JUDGE_FOLDER BINARY
"""

import math
import sys

sys.path.insert(0, sys.argv[1])

import placement
from baselines import Baselines
from cases import Case, build
from formats import read_graph
from model import Model


def compare(name, given, whole, *flags):
    """Loomway is given one case, which with the flags amounts to the other."""
    model = Model(whole)
    answer, _ = placement.plan(sys.argv[2], given, "--algorithm", "greedy", *flags)
    ours = [(task["name"], task["node"]) for task in answer["tasks"]]
    theirs = [(task["name"], task["node"]) for task in Baselines(model).greedy()["tasks"]]
    assert ours == theirs, f"{name}: {[pair for pair in zip(ours, theirs) if pair[0] != pair[1]][:3]}"
    replay = model.replay(answer)
    assert math.isclose(answer["makespan"], replay.now, rel_tol=1e-6), f"{name}: {answer['makespan']} against {replay.now}"
    for task in answer["tasks"]:
        assert math.isclose(task["finish"], replay.finished[task["name"]], rel_tol=1e-6), f"{name}: {task['name']}"


def on_real_backbone(case, graph):
    """Returns the case with its hosts alone, and with the graph's own links too."""
    names, arcs = read_graph(graph)
    hosts = [node for node in case.network["nodes"] if "address" in node]
    access = [link | {"to": names[int(link["to"][1:])]} for link in case.network["links"][-len(hosts) :]]
    core = [
        {"from": names[arc.source], "to": names[arc.target], "bandwidth": arc.capacity * 1e3, "used": 0, "delay": f"{arc.delay}us"}
        for arc in arcs
    ]
    return [Case(case.network | {"nodes": hosts, "links": links}, case.nodes, case.application) for links in (access, core + access)]


pairs = [(f"{placement.DATA}/topologies/{g}.graph", f"{placement.DATA}/workflows/{w}.json.gz") for g, w in placement.PAIRS]
suite = [(name, case, case) for name, _, case in placement.build_cases(pairs, seed=1)]
geant, montage = pairs[0]
for ratio in placement.RATIOS:
    suite.append((f"geant-{ratio}", *on_real_backbone(build(geant, montage, ratio, seed=7), geant), "--network", geant))
for arguments in suite:
    compare(*arguments)
print(len(suite), "cases agree")
