"""Between text and token ids, with the model's own tokenizer and chat template."""

import warnings
from collections.abc import Iterable, Iterator, Sequence

from opbook.core.errors import CheckpointError
from opbook.inference.checkpoints import Checkpoint


class Tokenizer:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._folder = checkpoint.folder
        if not (self._folder / "tokenizer.json").is_file():
            raise CheckpointError(f"{self._folder} has no tokenizer.json.")
        with warnings.catch_warnings(action="ignore"):  # in a notebook, tqdm asks for ipywidgets
            # AutoTokenizer follows the class that the model names, and so drops the spaces of DeepSeek's models.
            # This class takes tokenizer.json as it is written.
            from transformers import PreTrainedTokenizerFast
        try:
            self._tokenizer = PreTrainedTokenizerFast.from_pretrained(self._folder, clean_up_tokenization_spaces=False)
        except Exception as error:  # the tokenizers library raises plain Exceptions
            raise CheckpointError(f"The tokenizer in {self._folder} is damaged or cut off: {error}") from None

    @property
    def has_chat_template(self) -> bool:
        return bool(self._tokenizer.chat_template)

    def encode(self, text: str) -> list[int]:
        """Text for the model to continue."""
        return self._tokenizer.encode(text, verbose=False)

    def encode_chat(self, turns: Sequence[str]) -> list[int]:
        """The user's and the model's turns in alternation, the user's first and last, laid out for an answer."""
        messages = [{"role": ("user", "assistant")[n % 2], "content": turn} for n, turn in enumerate(turns)]
        try:
            text = self._tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        except Exception as error:  # a template is a program, and may raise anything
            raise CheckpointError(f"The chat template in {self._folder} cannot be applied: {error}") from None
        return self._tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def decode(self, tokens: Sequence[int], *, special: bool = False) -> str:
        """With `special`, markers such as the end of a turn are kept."""
        return self._tokenizer.decode(list(tokens), skip_special_tokens=not special)

    def stream(self, tokens: Iterable[int]) -> Iterator[str]:
        """The text in pieces, as the tokens come. A character that spans several tokens waits for the last of them."""
        from tokenizers.decoders import DecodeStream

        decoder, seen, shown = DecodeStream(skip_special_tokens=True), [], 0
        for token in tokens:
            seen.append(token)
            if piece := decoder.step(self._tokenizer.backend_tokenizer, token):
                shown += len(piece)
                yield piece
        if rest := self.decode(seen)[shown:]:  # it ended in the middle of a character
            yield rest
