"""The constants of `string`, and `capwords`."""

_ASCII = [chr(code) for code in range(33, 127)]
ascii_lowercase = "".join([each for each in _ASCII if each.islower()])
ascii_uppercase = ascii_lowercase.upper()
ascii_letters = ascii_lowercase + ascii_uppercase
digits, octdigits = "0123456789", "01234567"
hexdigits = digits + "abcdefABCDEF"
punctuation = "".join([each for each in _ASCII if not each.isalnum()])
whitespace = " \t\n\r\v\f"
printable = digits + ascii_letters + punctuation + whitespace


def capwords(s: str, sep: str | None = None) -> str:
    return (sep or " ").join([word.capitalize() for word in s.split(sep)])
