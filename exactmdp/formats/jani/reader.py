"""A JANI file as a model."""

from functools import lru_cache

from exactmdp.formats.files import Snapshot, read_text
from exactmdp.formats.jani.automata import Network
from exactmdp.formats.jani.objects import parse_json
from exactmdp.formats.jani.properties import add_rewards_and_properties
from exactmdp.formats.programs import model_of_program
from exactmdp.formats.settings import Settings
from exactmdp.model.definition import Definition
from exactmdp.statespace.syntax import Program


@lru_cache(maxsize=1)
def program_in(file: Snapshot) -> Program:
    """Kept for a moment, since a query reads its properties first and then its model."""
    network = Network(parse_json(read_text(file)))
    add_rewards_and_properties(network)
    return network.program


def read_jani(file: Snapshot, settings: Settings) -> Definition:
    return model_of_program(program_in(file), settings)
