import base64
from xml.etree import ElementTree

from flowcore.report.page import Page, Section, Table
from flowcore.report.plots import picture, short

ATTACK = '<script>alert("$x^$")</script>'


def test_users_text_stays_text_everywhere_on_the_page():
    plot = picture(lambda figure: figure.subplots().set_title(short(ATTACK + "\x01", 99)), ATTACK, height=2)
    page = Page(ATTACK, ATTACK, [ATTACK], [Section(ATTACK, [ATTACK, Table([ATTACK], [[ATTACK]], ATTACK), plot])])
    page = page.html()
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 12
    drawing = ElementTree.fromstring(base64.b64decode(plot.data_uri.partition(",")[2]))
    assert ATTACK in [element.text for element in drawing.iter()]
