"""Queues' definitions, and the files that items are loaded from."""

import io

import pytest

from hairspring_core.definitions.item_schema import ItemSchema
from hairspring_core.definitions.problems import InvalidDefinitions
from hairspring_core.validation import linking
from hairspring_core.values.errors import UserError
from hairspring_services.cli.loading.cells import Conventions
from hairspring_services.cli.loading.rows import row_reader
from support.queues import INVOICE


def with_step(**step):
    return {"queues": {"q": {}}, "workflows": {"w": {"steps": [{"id": "s", **step}]}}}


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ({"queues": {"q": {"schema": {"type": "text"}}}}, "queues.q.schema.type: is not JSON Schema"),
        ({"queues": {"q": {"schema": {"items": {"$ref": "other.json"}}}}}, "nothing is fetched"),
        ({"queues": {"q": {"schema": {"$ref": "#/$defs/gone"}}}}, "which is not in it"),
        (with_step(enqueue={"queue": "qq"}), "there is no queue 'qq'; did you mean 'q'"),
        (with_step(enqueue={"queue": "q", "priority": "high"}), "is not one of urgent"),
        (with_step(for_each={"queue": "other"}, set=1), "there is no queue 'other'"),
        (with_step(set=1) | {"triggers": {"t": {"workflow": "w", "queue": {"name": "x"}}}}, "there is no queue 'x'"),
        (
            with_step(set=1) | {"triggers": {"t": {"workflow": "w", "queue": {"name": "q"}, "target": {"copies": 2}}}},
            "set its max_runs",
        ),
    ],
)
def test_faulty_definitions_are_refused(written, words):
    with pytest.raises(InvalidDefinitions, match=words):
        linking.validate(written)


def test_a_fault_names_a_nested_field_through_a_reference():
    schema = {"properties": {"lines": {"items": {"$ref": "#/$defs/invoice"}}}, "$defs": {"invoice": INVOICE}}
    linking.validate({"queues": {"q": {"schema": schema}}})
    with pytest.raises(ValueError, match=r"data.lines\[0\].due: 'soon' is not a 'date'"):
        ItemSchema(schema).check({"lines": [{"number": "a", "amount": 1, "due": "soon"}]})


def read(text, schema=INVOICE, decimal=None, dates=None, **options):
    rows = row_reader(io.StringIO(text, newline=""), "-", schema, Conventions(decimal, dates, **options))()
    return {number: str(item) if isinstance(item, ValueError) else item and item.data for number, item in rows}


@pytest.mark.parametrize(
    "text",
    [
        "number,amount,due,copies,paid\n007,1234.5,2027-03-14,2,true\n",
        "Invoices, March;;;;\r\n;;;;\r\nNumber;Amount;Due;Copies;Paid;;\r\n007;1.234,50;14.03.2027;2;TRUE;;\r\n;;;;\r\n",
        'sep=,\n,number,amount,due,copies,paid\n0,007,"1,234.50",3/14/2027,2.0,yes',
        "number\tamount\tdue\tcopies\tpaid\n 007 \t1 234,5\t14 Mar 2027\t2\t1\n",
        '\n{"number": "007", "amount": 1234.5, "due": "2027-03-14", "copies": 2, "paid": true}\n',
        '{"reference": "r", "data": {"number": "007", "amount": 1234.5, "due": "2027-03-14", "copies": 2, "paid": true}}',
    ],
)
def test_spellings_of_one_row(text):
    assert [*read(text).values()] == [
        {"number": "007", "amount": 1234.5, "due": "2027-03-14", "copies": 2, "paid": True}
    ]


def test_without_a_schema_cells_are_text_and_the_header_is_the_first_full_row():
    assert read("Staff\nname;pay\nAda;1,5\nBob;2,5\n", {}) == {
        3: {"name": "Ada", "pay": "1,5"},
        4: {"name": "Bob", "pay": "2,5"},
    }


def test_what_is_ambiguous_is_refused_until_an_option_settles_it():
    text = "number;amount;due\na;1.234;\nb;1;01/02/2027\nc;1;;extra\nTotal;9\n"
    faults = read(text)
    assert "data.amount" in faults[2] and "--decimal" in faults[2] and "--dates" in faults[3]
    assert "4 cells for 3 headings" in faults[4] and "total" in faults[5]
    settled = read(text, decimal=",", dates="dmy")
    assert (settled[2]["amount"], settled[3]["due"]) == (1234, "2027-02-01")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,1\nb,2\n", "names the columns"),
        ("number,Number\n", "twice"),
        ('number,amount\n"a,1\nb,2\n', "Row 2 is not CSV"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(text, words):
    with pytest.raises(UserError, match=words):
        read(text)


def amounts(text, **options):
    return [row["amount"] if type(row) is dict else row for row in read(text, **options).values()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('number,amount\na,"12,50"\nb,1.250', [12.5, 1250]),
        ('number,amount\na,"1,250"\nb,3.5', [1250, 3.5]),
        ("number,amount\na,1.250\nb,1E-3", [1.25, 0.001]),
        ("number;amount\na;$20,00\nb;-$5,50\nc;7", [20, -5.5, 7]),
        ("number;amount\na;1.234,50 €\nb;5 €", [1234.5, 5]),
        ("number,amount\na,20\nb,5\nTotal,25", [20, 5, None]),
        ("number,amount\nTotal,25\na,20\nb,5", [None, 20, 5]),
        ("number,amount\na,1\nb,2\nSubtotal,3\nc,4\nSubtotal,4\nTotal,7", [1, 2, None, 4, None, None]),
        ("number,amount,copies\na,20,1\nb,5,1\nTotal,25,2", [20, 5, None]),
        ("number,amount\nShell,20\nTotal,5\nAral,7", [20, 5, 7]),
        ("number,amount\nShell,20\nAral,7\nTotal,5", [20, 7, 5]),
    ],
)
def test_a_column_is_read_as_a_whole(text, expected):
    assert amounts(text) == expected


def test_digits_are_kept_and_what_a_column_cannot_settle_is_refused():
    assert str(amounts("number,amount\na,1.123456789012345678")[0]) == "1.123456789012345678"
    assert "lost its digits" in read("number,amount,copies\na,1,4.0E+12")[2]
    assert "mixes the currencies $ and €" in amounts("number,amount\na,$1\nb,€1")[0]
    assert "--decimal" in amounts('number,amount\na,"1,250"\nb,1.250')[1]
    assert "--keep-totals" in amounts(text := "number,amount\na,20\nb,5\nTotal,31")[2]
    assert amounts(text, keep_totals=True) == [20, 5, 31]


@pytest.mark.parametrize(
    ("text", "header_row", "first"),
    [
        ("Customers,March 2027\nname,city\nAnn,Oslo", 2, {"name": "Ann", "city": "Oslo"}),
        ("Customers,Europe\nname,age\nAnn,31", 2, {"name": "Ann", "age": "31"}),
        ("name,city\nAnn,Oslo\nBob,Rome,x\nCy,Bern,y\nDi,Riga,z", 1, {"name": "Ann", "city": "Oslo"}),
    ],
)
def test_a_header_that_is_in_doubt_must_be_named(text, header_row, first):
    with pytest.raises(UserError, match=r"header is in doubt.*--header-row"):
        read(text, {})
    assert read(text, {}, header_row=header_row)[header_row + 1] == first
