"""A file in the PRISM language as a model."""

from exactmdp.formats.annotation import find_annotation
from exactmdp.formats.files import Readable, read_text
from exactmdp.formats.prism.parser import parse_model
from exactmdp.formats.programs import model_of_program
from exactmdp.formats.settings import Settings
from exactmdp.model.definition import Definition


def read_prism(file: Readable, settings: Settings) -> Definition:
    text = read_text(file)
    return model_of_program(parse_model(text), settings, find_annotation(text)[0])
