"""The sample corpus is a fair stand-in for real parallel text."""

import pytest

from tests.support import tokenizers as t
from tests.support.data import ROOT, flores

PARALLEL = ROOT / "tokcore/data/sample/parallel"
FLORES = dict(
    pair.split("=")
    for pair in """
    English=eng_Latn Spanish=spa_Latn French=fra_Latn German=deu_Latn Portuguese=por_Latn
    Italian=ita_Latn Polish=pol_Latn Turkish=tur_Latn Vietnamese=vie_Latn Indonesian=ind_Latn
    Swahili=swh_Latn Finnish=fin_Latn Russian=rus_Cyrl Ukrainian=ukr_Cyrl Greek=ell_Grek
    Arabic=arb_Arab Persian=pes_Arab Hebrew=heb_Hebr Hindi=hin_Deva Bengali=ben_Beng
    Tamil=tam_Taml Telugu=tel_Telu Thai=tha_Thai Burmese=mya_Mymr Amharic=amh_Ethi
    Georgian=kat_Geor Armenian=hye_Armn Chinese=zho_Hans Japanese=jpn_Jpan Korean=kor_Hang
    """.split()  # noqa: SIM905
)


def test_each_premium_is_within_a_fifth_of_flores():
    def tokens(lines):
        return sum(len(t.native("llama-3").model.encode_ordinary(line)) for line in lines)

    sample = {file.stem: file.read_text("utf-8").splitlines() for file in PARALLEL.iterdir()}
    assert {language: len(lines) for language, lines in sample.items()} == dict.fromkeys(FLORES, 30)
    real = flores().groupby("language").text
    english = tokens(sample["English"]), tokens(real.get_group("eng_Latn"))
    for language, code in FLORES.items():
        premium = tokens(real.get_group(code)) / english[1]
        assert tokens(sample[language]) / english[0] == pytest.approx(premium, rel=0.2), language
