"""Tokenizers and texts from a seed: familiar pipelines with edits, and unfamiliar ones.

Each has a small vocabulary that is learned at random from text like its own, so that its tokens
span whatever its pipeline lets them span.
"""

import json
import random
from base64 import b64encode
from functools import cache
from itertools import pairwise

import regex
import sentencepiece
import tokenizers
from sentencepiece import sentencepiece_model_pb2 as schema

from tokcore.backends.byte_level import SCHEMES

WORDS = ["a", "the", "cat", "USER", "Cat", "x", "7", "42", "2024", "é", "e\u0301", "İ", "中", "字"]
GAPS = [" "] * 8 + ["\n", "\n", "\r\n", "\n\n", "  ", "\t", ". ", ", ", "'s ", "", "", "。", "，"]
ODD = ["ﬁ", "Ａ", "\u200b", "\x00", "\xa0", "▁", "\u0301", "-", "/", "!", '"', "🦊", "\u3000", "##"]
ADDED = [
    *("<s>", "</s>", "[X]", "<mask>", "<Ａ>", "<é>", "<e\u0301>", "<a b>", "<<", "##", "!", "。"),
    *("USER", "cat", "Cat", "the cat", " cat", "▁cat", "cat ", "ﬁ", "é", "e\u0301", "7", "中"),
    *("\n", "\n\n", "  ", "▁▁", " ", "\t", "\r\n", ".\n", "\n<", ", ", "。字", "x\nx", "<\u200b>"),
]
FLAGS = ("special", "normalized", "lstrip", "rstrip", "single_word")
PATTERNS = [
    *(one[-1] for one in SCHEMES),
    r"\S+|\s+",
    r" ?\p{L}+|\s+|.",
    r"\p{L}+ ?|[^\p{L}]",
    r"\w+",
    r"[\s\S]{1,3}",
]


@cache
def charsmap():
    rules = sentencepiece.SentencePieceNormalizer(rule_name="nmt_nfkc")
    return schema.NormalizerSpec.FromString(rules.serialized_normalizer_spec()).precompiled_charsmap


def step(kind, **settings):
    return {"type": kind, **settings}


def replacing(pattern, content, kind="String"):
    return step("Replace", pattern={kind: pattern}, content=content)


def split(pattern, behavior="Isolated", kind="Regex"):
    return step("Split", pattern={kind: pattern}, behavior=behavior, invert=False)


def byte_level(use_regex, prefix=False):
    return step("ByteLevel", add_prefix_space=prefix, trim_offsets=True, use_regex=use_regex)


MARK, PREPEND = replacing(" ", "▁"), step("Prepend", prepend="▁")


class Maker:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        # Half have only tokens that look like markup, which is what leaves the most cuts on.
        pool = self.pick([ADDED, ADDED[:9]])
        self.added = self.random.sample(pool, self.random.randint(0, 4))
        self.forms = list(self.added)

    def maybe(self, chance=0.5):
        return self.random.random() < chance

    def text(self, words):
        """Added tokens stand in it in their raw and normal forms, beside every kind of cut."""
        typed = [*self.forms, *(form.swapcase() for form in self.forms)]
        parts = []
        for _ in range(self.random.randint(1, words)):
            rare = self.pick([ODD, typed or ODD, typed or ODD])
            parts += [self.pick(rare if self.maybe(0.15) else WORDS), self.pick(GAPS)]
        return "".join(parts[self.maybe(0.2) :])

    def merges(self, chunks, count=60):
        """Merge random neighbours; return the tokens in order, and the merges."""
        words = [list(chunk) for chunk in chunks if chunk]
        tokens, merges = sorted({unit for word in words for unit in word}), []
        for _ in range(count):
            pairs = [pair for word in words for pair in pairwise(word)]
            if not pairs or "".join(pair := self.pick(pairs)) in tokens:
                continue
            tokens.append("".join(pair))
            merges.append(pair)
            for word in words:
                for n in range(len(word) - 1):
                    if tuple(word[n : n + 2]) == pair:
                        word[n : n + 2] = ["".join(pair)]
        return tokens, merges

    def normaliser(self):
        flags = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
        return self.pick(
            [
                *map(step, ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt")),
                step("BertNormalizer", **{flag: self.maybe(0.7) for flag in flags}),
                step("Precompiled", precompiled_charsmap=b64encode(charsmap()).decode()),
                step("Strip", strip_left=self.maybe(), strip_right=self.maybe()),
                replacing(" {2,}", self.pick(" ▁"), "Regex"),
                self.pick([replacing("a the", "x"), replacing('"[^"]*"', "x", "Regex")]),
                self.pick([MARK, PREPEND]),
            ]
        )

    def metaspace(self):
        scheme = self.pick(["always", "always", "first", "never"])
        return step("Metaspace", replacement="▁", prepend_scheme=scheme, split=self.maybe(0.7))

    def splitter(self):
        return self.pick(
            [
                *map(step, ("Whitespace", "WhitespaceSplit", "BertPreTokenizer", "UnicodeScripts")),
                step("Digits", individual_digits=self.maybe()),
                step("Punctuation", behavior="Isolated"),
                step("FixedLength", length=3),
                split(" ", self.pick(["MergedWithPrevious", "MergedWithNext"]), "String"),
                split(self.pick(PATTERNS)),
                self.metaspace(),
            ]
        )

    def layout(self):
        """The kind of model, the normalisers and the pre-tokenizers of a familiar family."""
        digits, composing = step("Digits", individual_digits=True), [step("NFC")][: self.maybe()]
        by_words = self.pick(["Unigram", "Unigram", "WordPiece", "WordLevel", "BPE"])
        words = step(self.pick(["Whitespace", "WhitespaceSplit", "BertPreTokenizer"]))
        bert = step(
            "BertNormalizer",
            clean_text=self.maybe(0.8),
            handle_chinese_chars=self.maybe(0.8),
            strip_accents=None,
            lowercase=self.maybe(),
        )
        return self.pick(
            [
                ("bytes", composing, [byte_level(self.maybe(0.8), self.maybe(0.3))]),
                ("bytes", composing, [digits, byte_level(True)]),
                ("bytes", composing, [split(self.pick(PATTERNS)), byte_level(False)]),
                ("bytes", composing, [*map(split, self.pick([*SCHEMES])), byte_level(False)]),
                ("fallback", [MARK], [split(" ", "MergedWithPrevious", "String")]),
                ("fallback", [PREPEND, MARK][self.maybe() :], []),
                ("fallback", [], [self.metaspace()]),
                ("WordPiece", [bert], [step("BertPreTokenizer")]),
                (by_words, [self.normaliser()], [words]),
                (by_words, [self.normaliser()], [words, self.metaspace()]),
                (by_words, [self.normaliser(), self.normaliser()], [self.metaspace()]),
            ]
        )

    def model(self, kind, chunks):
        tokens, merges = self.merges(chunks)
        if kind == "Unigram":
            scores = [[token, -self.random.randint(1, 40) / 4] for token in tokens]
            return step(kind, unk_id=0, vocab=[["<unk>", 0.0], *scores])
        settings = {"unk_token": "<unk>"}
        if kind == "WordPiece":
            tokens += [f"##{token}" for token in tokens if self.maybe(0.9)]
            settings |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 12}
        elif kind != "WordLevel":
            settings |= {"merges": merges, "ignore_merges": self.maybe(0.2)}
            settings |= {"fuse_unk": self.maybe(), "byte_fallback": kind == "fallback"}
        if kind == "bytes":
            alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
            tokens = [*(c for c in alphabet if self.maybe(0.998)), *tokens]
            settings["unk_token"] = None
        elif kind == "fallback":
            tokens = [*(f"<0x{byte:02X}>" for byte in range(256)), *tokens]
        vocab = {token: n for n, token in enumerate(dict.fromkeys(["<unk>", *tokens]))}
        return step("BPE" if kind in ("bytes", "fallback") else kind, vocab=vocab, **settings)

    def huggingface(self):
        """A tokenizer.json."""
        kind, normalisers, splitters = self.layout()
        for steps, make in ((normalisers, self.normaliser), (splitters, self.splitter)):
            if self.maybe(0.12):
                steps.insert(0, make())
        growing = [s for s in normalisers if s["type"] in ("NFKC", "NFKD", "Precompiled")]
        for extra in growing[1:]:  # two could make a text so long that loading refuses them
            normalisers.remove(extra)
        spaces = [replacing("▁", " "), step("ByteFallback"), step("Fuse")]
        decoders = {
            "bytes": byte_level(True),
            "fallback": step("Sequence", decoders=spaces),
            "WordPiece": step("WordPiece", prefix="##", cleanup=False),
        }
        spec = {
            "normalizer": step("Sequence", normalizers=normalisers),
            "pre_tokenizer": step("Sequence", pretokenizers=splitters) if splitters else None,
            "decoder": decoders.get(kind, self.metaspace()),
            "model": step("WordLevel", vocab={"<unk>": 0}, unk_token="<unk>"),
        }
        bare = tokenizers.Tokenizer.from_str(json.dumps(spec))
        normalise = bare.normalizer.normalize_str
        chunks = [normalise(self.text(60)) for _ in range(6)]
        if splitters:
            chunks = [c for text in chunks for c, _ in bare.pre_tokenizer.pre_tokenize_str(text)]
        if kind == "fallback" and self.maybe(0.8):  # as SentencePiece learns them
            chunks = regex.findall(r"▁*[^▁\n\r。，]+|(?s:.)", "".join(chunks))
        spec["model"] = self.model(kind, chunks)
        native = tokenizers.Tokenizer.from_str(json.dumps(spec))
        for content in filter(normalise, self.added):
            flags = {flag: self.maybe(0.5 if flag in FLAGS[:2] else 0.2) for flag in FLAGS}
            if normalise(content).isspace() or content.isspace():  # the library itself would panic
                flags |= {"lstrip": False, "rstrip": False}
            native.add_tokens([tokenizers.AddedToken(content, **flags)])
            self.forms += [normalise(content), normalise(content).replace("▁", " ")]
        return native.to_str().encode()

    def sentencepiece(self):
        """A BPE model's file."""
        model = schema.ModelProto()
        trainer, normaliser = model.trainer_spec, model.normalizer_spec
        trainer.model_type, trainer.byte_fallback = trainer.BPE, self.maybe(0.8)
        trainer.treat_whitespace_as_suffix = self.maybe(0.05)
        normaliser.add_dummy_prefix = self.maybe(0.7)
        normaliser.remove_extra_whitespaces = self.maybe(0.15)
        if self.maybe(0.15):
            normaliser.precompiled_charsmap = charsmap()
        text = self.text(300).replace(" ", "▁").replace("\0", "")
        words = r"▁*[^▁\n\r。，]+|(?s:.)" if self.maybe(0.8) else r"(?s).{1,9}"
        kinds = model.SentencePiece
        pieces = {"<unk>": kinds.UNKNOWN}
        if trainer.byte_fallback:
            pieces |= {f"<0x{byte:02X}>": kinds.BYTE for byte in range(256)}
        pieces |= dict.fromkeys(self.merges(["▁", *regex.findall(words, text)])[0], kinds.NORMAL)
        for content in self.added:
            kind = self.pick([kinds.CONTROL, kinds.USER_DEFINED])
            pieces.setdefault(content.replace(" ", "▁"), kind)
        for rank, (piece, kind) in enumerate(pieces.items()):
            model.pieces.add(piece=piece, type=kind, score=-rank if kind == kinds.NORMAL else 0)
        return model.SerializeToString()

    def tekken(self):
        """A file that runs on tiktoken, and can name its own pattern and special tokens."""
        pattern = self.pick(PATTERNS)
        chunks = [c.encode().decode("latin-1") for c in regex.findall(pattern, self.text(300))]
        learned = [token.encode("latin-1") for token in self.merges(chunks)[0]]
        tokens = dict.fromkeys([*(bytes([byte]) for byte in range(256)), *learned])
        special = ["<unk>", *self.added]
        config = {
            "pattern": pattern,
            "default_num_special_tokens": len(special),
            "default_vocab_size": len(special) + len(tokens),
        }
        vocab = [{"rank": n, "token_bytes": b64encode(t).decode()} for n, t in enumerate(tokens)]
        named = [{"token_str": token} for token in special]
        return json.dumps({"config": config, "vocab": vocab, "special_tokens": named}).encode()

    def file(self):
        return self.pick([*[self.huggingface] * 6, self.sentencepiece, self.tekken])()
