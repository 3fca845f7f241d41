"""Concept Explorer's `.cex`, an XML file of one context or several."""

import re
from xml.sax.saxutils import escape

from defusedxml import DefusedXmlException, ElementTree

from boaflow.contexts.context import Context
from boaflow.contexts.formats.source import Source, context_from_pairs
from flowcore.errors import UserError, shown

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_KEPT_RETURN = {"\r": "&#13;"}


def read(source: Source) -> Context:
    try:
        parser = ElementTree.XMLParser(encoding=source.options.encoding)
        parser.feed(source.content.lstrip())
        contexts = parser.close().findall("./Contexts/Context")
    except DefusedXmlException as error:
        raise source.error("declares XML entities, which are never expanded; remove its DOCTYPE") from error
    except ElementTree.ParseError as error:
        hint = "" if source.options.encoding else "; if it is in another encoding than it declares, give --encoding"
        raise source.error(f"not well-formed XML ({error}){hint * ('invalid token' in str(error))}") from error
    except (LookupError, ValueError) as error:
        raise source.error(f"its encoding cannot be read ({error}); save it as UTF-8") from error
    if not contexts:
        raise source.error("holds no Concept Explorer context")
    context = source.chosen_part([("", context) for context in contexts], "context(s)")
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


def _name_element(name: object) -> str:
    if _NOT_IN_XML.search(str(name)):
        raise UserError(f"the name {shown(name)} has a control character, which .cex cannot hold; rename it")
    return f"<Name>{escape(str(name), _KEPT_RETURN)}</Name>"


def write(context: Context) -> str:
    attributes = (
        f'<Attribute Identifier="{number}">{_name_element(name)}</Attribute>'
        for number, name in enumerate(context.attributes)
    )
    crosses = [f'<HasAttribute AttributeIdentifier="{number}"/>' for number in range(len(context.attributes))]
    objects = (
        f"<Object>{_name_element(name)}<Intent>{''.join(row)}</Intent></Object>"
        for name, row in zip(context.objects, context.rows.named(crosses), strict=True)
    )
    return "\n".join(
        [
            '<?xml version="1.0" encoding="UTF-8"?>',
            '<ConceptualSystem><Version MajorNumber="1" MinorNumber="0"/>',
            '<Contexts><Context Identifier="0" Type="Binary">',
            *("<Attributes>", *attributes, "</Attributes>"),
            *("<Objects>", *objects, "</Objects>"),
            '</Context></Contexts><RecalculationPolicy Value="Clear"/><Lattices/></ConceptualSystem>\n',
        ]
    )
