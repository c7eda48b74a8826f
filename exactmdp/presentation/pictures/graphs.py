"""The transition graph, with exact labels, as DOT, SVG and TikZ."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pygraphviz

from exactmdp.algebra.rationals import ONE
from exactmdp.arrays import vectors
from exactmdp.documents import notation
from exactmdp.documents.blocks import Content, parts
from exactmdp.documents.latex import Latex
from exactmdp.documents.renderers import Text
from exactmdp.errors import TooLargeError, require_package
from exactmdp.markov.classes import Classes
from exactmdp.markov.intervals import is_interval
from exactmdp.markov.reachability import end_components
from exactmdp.model.distributions import Reader
from exactmdp.model.mdp import MDP, any_definition_of
from exactmdp.model.policies import read_policy
from exactmdp.presentation.pictures import colours
from exactmdp.typing import PolicyLike

MAX_DRAWN_TRANSITIONS = 2000
MOST_LAYERED_EDGES = 300
"""Laying a tangled graph out in layers takes seconds at this size, and minutes at twice it."""


@dataclass(frozen=True)
class _Edge:
    source: str
    target: str
    label: Content
    chosen: bool


class _Drawing:
    """States are circles. An action with several outcomes is a dot, from which they fan out."""

    def __init__(self, mdp: MDP, policy: Any) -> None:
        self.model = model = any_definition_of(mdp)
        kernel = model.kernel
        if len(kernel.transitions.columns) > MAX_DRAWN_TRANSITIONS:
            raise TooLargeError(f"graphs are drawn for up to {MAX_DRAWN_TRANSITIONS:,} transitions")
        self.chosen = np.zeros(kernel.choice_count, dtype=bool)
        if policy is None:
            self.classes = end_components(kernel)[0]
            self.class_name = "recurrent class" if kernel.is_chain else "end component"
        else:
            weights = read_policy(model, policy, Reader(model.fixed, model.symbols))
            self.chosen = vectors.marked(kernel.choice_count, weights.columns)
            self.classes = Classes(kernel.size, *kernel.edges(self.chosen)).closed
            self.class_name = "recurrent class"
        self.dots: dict[str, int] = {}
        self.edges = list(self._edges())

    def _edges(self) -> Iterator[_Edge]:
        model, kernel = self.model, self.model.kernel
        for choice, outcomes in enumerate(model.weights.dicts()):
            state, chosen = kernel.owners[choice], bool(self.chosen[choice])
            if model.terminal[state]:
                continue
            source, label = f"s{state}", (str(model.actions[choice]), *self._earnings(choice))
            if not kernel.is_chain and (len(outcomes) > 1 or model.is_continuous):
                self.dots[dot := f"a{choice}"] = choice
                yield _Edge(source, dot, label, chosen)
                source = dot
            for target, probability in outcomes.items():
                direct = probability == ONE and not kernel.is_chain and not model.is_continuous
                yield _Edge(
                    source, f"s{target}", label if direct else notation.value(probability), chosen
                )

    def state_label(self, state: int) -> Content:
        earnings = self._earnings(state) if self.model.kernel.is_chain else ()
        name = str(self.model.states[state])
        return (name, *earnings) if earnings else name

    def _earnings(self, choice: int) -> tuple[Any, ...]:
        """In continuous time, what is expected for each unit of time."""
        kernel = self.model.kernel
        reward, time = kernel.rewards[choice], kernel.times[choice]
        if is_interval(reward):
            return (" [by next state]",)
        if self.model.is_continuous:
            return (" [", notation.value(reward / time), " per time]") if reward else ()
        lasting = (" for ", notation.value(time)) if time != ONE else ()
        return (*((" [", notation.value(reward), "]") if reward else ()), *lasting)


def _quoted(content: Content) -> str:
    plain = Text(None).plain
    text = "".join(
        plain(p) if isinstance(p, str) else plain(p.text).replace("**", "^") for p in parts(content)
    )
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def to_dot(model: MDP, policy: PolicyLike = None) -> str:
    """Write the transition graph for Graphviz.

    Rewards stand in square brackets, and the policy's edges are bold and blue. Shaded boxes are the
    policy's recurrent classes or, without one, the maximal end components.

    Parameters
    ----------
    model : MDP
        Of up to 2,000 transitions.
    policy : PolicyLike, optional
        To be marked.

    Returns
    -------
    str

    Examples
    --------
    >>> import exactmdp as em
    >>> em.plot.to_dot(em.examples.weather()).split()[0]
    'digraph'
    """
    drawing = _Drawing(model, policy)
    definition = drawing.model
    lines = [
        "digraph model {",
        "  rankdir=LR;",
        '  node [fontname="Helvetica", style=filled, fillcolor=white];',
        '  edge [fontname="Helvetica", fontsize=11];',
    ]
    for state in range(definition.kernel.size):
        rings = ", peripheries=2" * bool(definition.terminal[state])
        lines.append(f"  s{state} [label={_quoted(drawing.state_label(state))}{rings}];")
    lines += [
        f'  {dot} [shape=point, width=0.08, fillcolor=black, label=""];' for dot in drawing.dots
    ]
    for index, members in enumerate(drawing.classes):
        leaving = definition.kernel.may_enter(~vectors.marked(definition.kernel.size, members))
        dots = [
            dot
            for dot, c in drawing.dots.items()
            if definition.kernel.owners[c] in members and not leaving[c]
        ]
        look = (
            f'label="{drawing.class_name}"; fontname="Helvetica"; fontsize=10; '
            f'style="rounded,filled"; color="{colours.tint(index + 1, 0.2)}"'
        )
        lines.append(
            f"  subgraph cluster_{index} "
            f"{{ {look}; {'; '.join([*(f's{s}' for s in members), *dots])} }}"
        )
    for edge in drawing.edges:
        look = (
            f', color="{colours.HIGHLIGHT}", penwidth=2.2'
            if edge.chosen
            else f', color="{colours.MUTED}"'
        )
        head = ", arrowhead=none" * (edge.target in drawing.dots)
        lines.append(f"  {edge.source} -> {edge.target} [label={_quoted(edge.label)}{look}{head}];")
    return "\n".join([*lines, "}", ""])


def to_svg(model: MDP, policy: PolicyLike = None) -> str:
    """Draw the graph of `to_dot`, laid out by Graphviz.

    Parameters
    ----------
    model : MDP
        Of up to 2,000 transitions.
    policy : PolicyLike, optional
        To be marked.

    Returns
    -------
    str

    Examples
    --------
    >>> import exactmdp as em
    >>> "<svg" in em.plot.to_svg(em.examples.repair(), ["wait", "repair", "repair"])
    True
    """
    drawn = laid_out(model, policy, "svg").decode()
    return drawn[drawn.index("<svg") :]


def laid_out(model: MDP, policy: PolicyLike, format: str) -> bytes:
    require_package("pygraphviz", "plot")

    graph = pygraphviz.AGraph(string=to_dot(model, policy))
    is_layered = graph.number_of_edges() <= MOST_LAYERED_EDGES
    if not is_layered:  # springs cannot keep a class in a box, so its states take the colour
        graph.graph_attr.update(overlap="scale", maxiter="100", outputorder="edgesfirst")
        for cluster in graph.subgraphs():
            for node in cluster.nodes():
                if node.startswith("s"):
                    graph.get_node(node).attr["fillcolor"] = cluster.graph_attr["color"]
            graph.delete_subgraph(cluster.name)
    return bytes(graph.draw(format=format, prog="dot" if is_layered else "neato"))


def to_tikz(model: MDP, policy: PolicyLike = None) -> str:
    """Write the graph as a tikzpicture, with the states on a circle.

    Parameters
    ----------
    model : MDP
        Of up to 2,000 transitions.
    policy : PolicyLike, optional
        To be marked.

    Returns
    -------
    str
        For a document that loads tikz and amsmath.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.plot.to_tikz(em.examples.weather()).split()[-1]
    '\\\\end{tikzpicture}'
    """
    drawing, latex = _Drawing(model, policy), Latex(None)
    kernel = drawing.model.kernel
    radius = max(3.0, 0.9 * kernel.size)
    angles = {f"s{s}": 90 - 360 * s / kernel.size for s in range(kernel.size)}
    fills = {int(s): index for index, members in enumerate(drawing.classes) for s in members}
    lines = [
        r"\begin{tikzpicture}[>=stealth, every node/.style={font=\small}]",
        rf"\definecolor{{chosen}}{{HTML}}{{{colours.HIGHLIGHT[1:]}}}",
    ]
    lines += [
        rf"\definecolor{{class{i}}}{{HTML}}{{{colours.tint(i + 1)[1:].upper()}}}"
        for i in range(len(drawing.classes))
    ]
    for state in range(kernel.size):
        look = f", fill=class{fills[state]}" if state in fills else ""
        look += ", double" * bool(drawing.model.terminal[state])
        lines.append(
            rf"\node[draw, circle{look}] (s{state}) at ({angles[f's{state}']:.1f}:{radius:.1f}) "
            f"{{{latex.content(drawing.state_label(state))}}};"
        )
    for dot, choice in drawing.dots.items():
        state = kernel.owners[choice]
        own = [c for c in drawing.dots.values() if kernel.owners[c] == state]
        angle = angles[f"s{state}"] - 360 / kernel.size * (own.index(choice) + 1) / (len(own) + 2)
        lines.append(
            rf"\node[fill, circle, inner sep=1.5pt] ({dot}) "
            f"at ({angle:.1f}:{radius * 1.35:.1f}) {{}};"
        )
    repeats: Counter[tuple[str, str]] = Counter()
    for edge in drawing.edges:
        earlier = repeats[edge.source, edge.target]
        repeats[edge.source, edge.target] += 1
        path = f"bend left={min(18 + 20 * earlier, 85)}"
        if edge.source == edge.target:
            outwards = angles[edge.source] + 25 + 55 * earlier
            path = f"loop, out={outwards - 18:.0f}, in={outwards + 18:.0f}, looseness=9"
        look = ("-" if edge.target in drawing.dots else "->") + (
            ", chosen, very thick" if edge.chosen else ", gray"
        )
        label = latex.content(edge.label).replace(r"\displaystyle ", "")
        lines.append(
            rf"\draw[{look}] ({edge.source}) to[{path}] "
            f"node[auto, black, inner sep=1pt] {{{label}}} ({edge.target});"
        )
    return "\n".join([*lines, r"\end{tikzpicture}", ""])
