"""Made-up files, and a short way to say what one holds."""

import io
import zipfile
from xml.sax.saxutils import escape

from earmark.files.stock_file import read_stock_file
from earmark.files.table import Reading

_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_OPEN = "urn:oasis:names:tc:opendocument:xmlns"


def read(content, location=None, rules=False, **reading):
    data = content if isinstance(content, bytes) else content.encode()
    return read_stock_file(data, Reading(**reading), location, rules)


def figures(content, **options):
    """`{"PEG@york": 3}`, and the lines that are left out."""
    file = read(content, **options)
    levels = {"@".join(place).removesuffix("@default"): each.on_hand for place, each in file.entries.items()}
    return levels, sorted(remark.line for remark in file.left_out)


def xlsx(**sheets):
    def cell(value):
        if isinstance(value, str) and not value.startswith("#"):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c t="{"e" if isinstance(value, str) else "n"}"><v>{value}</v></c>'

    def related(*links):
        tags = (f'<Relationship Id="{id}" Type="{_OFFICE}/{kind}" Target="{to}"/>' for id, kind, to in links)
        return f"<Relationships>{''.join(tags)}</Relationships>"

    listed = "".join(
        f'<sheet name="{name}" sheetId="{n}" r:id="{name}"/>' for n, name in enumerate(sheets, 1)
    )
    members = {
        "_rels/.rels": related(("book", "officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_OFFICE}">'
        f"<sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": related(
            *((name, "worksheet", f"worksheets/{name}.xml") for name in sheets)
        ),
    }
    for name, rows in sheets.items():
        data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        members[f"xl/worksheets/{name}.xml"] = (
            f'<worksheet xmlns="{_MAIN}"><sheetData>{data}</sheetData></worksheet>'
        )
    return zipped(members)


def ods(**sheets):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{escape(str(value))}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"

    def table(name, rows):
        data = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{data}</table:table>'

    spaces = " ".join(f'xmlns:{name}="{_OPEN}:{name}:1.0"' for name in ("office", "table", "text"))
    body = f"<office:spreadsheet>{''.join(table(*sheet) for sheet in sheets.items())}</office:spreadsheet>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": f'<manifest:manifest xmlns:manifest="{_OPEN}:manifest:1.0"/>',
            "content.xml": f"<office:document-content {spaces}><office:body>{body}</office:body>"
            "</office:document-content>",
        }
    )


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()
