"""Reading mail as mail programs really write it."""

import base64
from email.message import EmailMessage

import pytest
from document_files import lines


def part(kind, body, headers=""):
    return f"Content-Type: {kind}\n{headers}\n{body}\n"


def multipart(kind, *parts):
    inner = "".join(f"--{kind}\n{one}" for one in parts)
    return f'Content-Type: multipart/{kind}; boundary="{kind}"\n\n{inner}--{kind}--\n'


def in_base64(kind, content):
    return part(kind, base64.b64encode(content).decode(), "Content-Transfer-Encoding: BASE64 \n")


def text_of(rack, mail):
    shown = lines(rack, "a.eml", mail)
    return shown[shown.index("[text]") + 1 :]


@pytest.mark.parametrize(
    "save",
    [
        bytes,
        lambda raw: b"\xef\xbb\xbf" + raw.replace(b"\n", b"\r\n"),
        lambda raw: raw.decode().encode("utf-16"),
        lambda raw: raw.replace(b"\n", b"\r"),
    ],
)
def test_a_mail_names_its_attachments_and_gives_them(rack, save):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "a@example.com", "Møte"
    mail.set_content("<p>På <b>tirsdag</b></p>", subtype="html", charset="latin-1", cte="base64")
    for content in (b"first", b"second"):
        mail.add_attachment(content, maintype="text", subtype="plain", filename="notes.txt")
    shown = lines(rack, "a.EML", save(mail.as_bytes()))
    assert shown[1] == "Subject: Møte" and shown[3].endswith("] 2-notes.txt") and shown[-1] == "På **tirsdag**"
    assert lines(rack, "a.EML", entry="2-notes.txt") == ["second"]


def test_a_mail_with_struck_text_is_read_from_its_html(rack):
    mail = EmailMessage()
    mail["Subject"] = "Offer"
    mail.set_content("30 25"), mail.add_alternative("<s>30</s> 25", subtype="html")
    assert lines(rack, "a.eml", mail.as_bytes())[-1] == "~~30~~ 25"


@pytest.mark.parametrize(
    ("plain", "html", "wanted"),
    [
        ("Pay 20", "<a href=https://example.com/x/y/z>Pay</a> <b>20</b>", ["Pay 20"]),
        ("", "Pay 20", ["Pay 20"]),
        ("Pay 30 20", "Pay <s>30</s> 20", ["Pay ~~30~~ 20"]),
        ("Use a viewer", "Pay 20", ["Use a viewer", "[the same mail as HTML]", "Pay 20"]),
    ],
)
def test_no_form_of_a_mail_loses_what_only_it_has(rack, plain, html, wanted):
    rich = multipart("related", part("text/html", html), in_base64("text/csv; name=a.csv", b"7"))
    mail = multipart("alternative", part("text/plain", plain), rich, part("text/calendar", "LOCATION:Room 4"))
    assert text_of(rack, mail) == wanted
    assert lines(rack, "a.eml", entry="invitation.ics") == ["LOCATION:Room 4"]
    assert lines(rack, "a.eml", entry="a.csv") == ["7"]


@pytest.mark.parametrize(
    ("mail", "wanted"),
    [
        (part("text/plain", "5 € =C3=BC", "Content-Transfer-Encoding: quoted-printable\n"), ["5 € ü"]),
        (part("text/plain; format=flowed; delsp=yes", "12 \n500\n> a  \n> b\n-- \nc"), ["12500", "> a b", "-- ", "c"]),
        (part("text/plain; format=flowed", "12 \n500"), ["12 500"]),
        (part("text/html", "<meta charset=windows-1257>Ačiū").encode("cp1257"), ["Ačiū"]),
        (in_base64("text/plain; charset=utf-7", "Grüße".encode("utf-7")), ["Grüße"]),
        (part("text/plain; charset=iso-8859-1", "Grüße, %PDF-1.4").encode("latin-1"), ["Grüße, %PDF-1.4"]),
    ],
)
def test_the_text_is_decoded_as_it_was_sent(rack, mail, wanted):
    assert text_of(rack, mail) == wanted


def test_headers_and_attachments_keep_their_charsets(rack):
    mail = "Subject: Счёт\nTo: =?utf-8?Q?=C3=96?= <b@example.com>\n" + part("text/plain; charset=windows-1251", "x")
    assert lines(rack, "a.eml", mail.encode("cp1251"))[:2] == ["To: Ö <b@example.com>", "Subject: Счёт"]
    rack.put(
        "b.eml", multipart("mixed", in_base64("text/csv; charset=iso-2022-jp; name=a", "額".encode("iso-2022-jp")))
    )
    assert lines(rack, "b.eml", entry="a") == ["額"]


def test_a_forwarded_mail_gives_its_own_attachments(rack):
    inner = multipart("related", in_base64("text/plain", b"Inner"), part("text/plain; name=due.txt", "5"))
    rack.put("a.eml", multipart("mixed", part('message/rfc822; name="Re: due"', inner)))
    assert lines(rack, "a.eml", entry="Re: due.eml")[-1] == "Inner"
    assert lines(rack, "a.eml", entry="Re: due.eml/due.txt") == ["5"]


def test_a_cut_attachment_is_named_and_the_text_is_read(rack):
    mail = multipart("mixed", part("text/plain", "Hello"), in_base64("text/csv; name=a.csv", b"1000" * 9))
    assert text_of(rack, mail[:-20]) == ["Hello", "[the attachment a.csv is damaged or cut off]"]
