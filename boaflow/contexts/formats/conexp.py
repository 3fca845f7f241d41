"""Concept Explorer's `.cex`, an XML file of one context or several."""

from defusedxml import DefusedXmlException, ElementTree

from boaflow.contexts.context import Context
from boaflow.contexts.formats.source import Source, context_from_pairs
from flowcore.errors import shown


def read(source: Source) -> Context:
    try:
        contexts = ElementTree.fromstring(source.text.lstrip()).findall("./Contexts/Context")
    except DefusedXmlException as error:
        raise source.error("declares XML entities, which are never expanded; remove its DOCTYPE") from error
    except ElementTree.ParseError as error:
        raise source.error(f"not well-formed XML ({error})") from error
    if not contexts:
        raise source.error("holds no Concept Explorer context")
    if (source.part or (len(contexts) == 1)) not in range(1, len(contexts) + 1):
        raise source.error(f"holds {len(contexts)} context(s); choose one with --part, from 1 to {len(contexts)}")
    context = contexts[(source.part or 1) - 1]
    attributes, objects = context.findall("./Attributes/Attribute"), context.findall("./Objects/Object")
    column_of = {attribute.get("Identifier"): column for column, attribute in enumerate(attributes)}
    if len(column_of) < len(attributes):
        raise source.error("two attributes have one Identifier; give each its own")
    rows, columns = [], []
    for row, element in enumerate(objects):
        for cross in element.iterfind("./Intent/HasAttribute"):
            if (identifier := cross.get("AttributeIdentifier")) not in column_of:
                raise source.error(f"object {row + 1} has attribute {shown(identifier)}, which is not declared")
            rows.append(row)
            columns.append(column_of[identifier])
    names = ([element.findtext("Name", "").strip() for element in side] for side in (objects, attributes))
    return context_from_pairs(rows, columns, *names)
