"""hanmask transform, restore and fit."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hanmask.cli import options as flag
from hanmask.cli.console import note
from hanmask.errors import IncompleteError, InputError
from hanmask.harness.config import RunConfig
from hanmask.records import NO_OTHER_DRAW


@flag.with_flags(RunConfig, "transform")
def transform_command(
    seeds: Annotated[
        list[Path] | None,
        Argument(metavar="[SEEDS]...", help="Tables of texts, a folder, or - for standard input."),
    ] = None,
    texts: Annotated[
        list[str] | None,
        Option("--text", metavar="TEXT", help="Disguise this text, instead of a file."),
    ] = None,
    keywords: Annotated[
        list[str] | None, Option("--keyword", metavar="WORD", help="A word in --text to disguise.")
    ] = None,
    output: flag.Output = None,
    rewrites: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Where to store the rewriter's answers. By default, beside the output.",
        ),
    ] = None,
    **options: Any,
) -> None:
    """Disguise seeds, and write the cases as JSON Lines."""
    from hanmask.harness.summary import failed_on_every_seed
    from hanmask.harness.transform import transform
    from hanmask.records import Seed
    from hanmask.reports.locales import counted

    if (not seeds) == (texts is None):
        raise InputError("Give either a file of seeds or --text TEXT.")
    if not all(text.strip() for text in texts or ()):
        raise InputError("--text is empty.")
    if keywords and seeds:
        raise InputError("--keyword goes with --text. A file gives them in a `keywords` column.")
    words = tuple(keywords or ())
    typed = [Seed(str(n), text, keywords=words) for n, text in enumerate(texts or (), 1)]
    source = flag.one_or_several(seeds) if seeds else typed
    cases = transform(source, rewrites=rewrites, **options)
    count = cases.write(output)
    _note_skipped(cases.skipped, with_variants=options.get("variants", 1) > 1)
    if output:
        note(f"Wrote {counted(count, 'case/cases')} to {output}.")
    if cases.failed_mechanisms:
        raise IncompleteError(failed_on_every_seed(cases.failed_mechanisms))


def _note_skipped(skipped: Counter[tuple[str, str, str]], *, with_variants: bool) -> None:
    """For each mechanism and status, say how many seeds gave no case, and the commonest reason."""
    reasons: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for (mechanism, status, reason), count in skipped.items():
        if not (with_variants and reason == NO_OTHER_DRAW):
            reasons[mechanism, status][reason] = count
    for (mechanism, status), counts in sorted(reasons.items()):
        [(reason, _)] = counts.most_common(1)
        mostly = "most often, " if len(counts) > 1 else ""
        note(f"{mechanism}: {counts.total():,} {status.replace('_', ' ')} ({mostly}{reason}).")


@flag.with_flags(RunConfig, "restore")
def restore_command(
    cases: Annotated[
        Path,
        Argument(metavar="CASES", help="A file that `transform` wrote, or - for standard input."),
    ],
    output: flag.Output = None,
    **options: Any,
) -> None:
    """Get the original text back from each case that `transform` wrote."""
    from hanmask.files.jsontext import dumps
    from hanmask.files.output import open_output
    from hanmask.harness.transform import restore

    with open_output(output, inputs=[cases, *options.get("plugins", ())]) as stream:
        for restored in restore(cases, **options):
            every = restored._asdict() | {"messages": restored.messages}
            fields = {name: value for name, value in every.items() if value != ()}
            stream.write(dumps(fields) + "\n")


@flag.with_flags(RunConfig, "fit")
def fit_command(
    labelled: Annotated[
        list[Path], Argument(metavar="LABELLED...", help="Tables of texts and labels.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The file to save the judge in.")
    ],
    augment: Annotated[
        list[str] | None,
        Option(metavar="MECHANISM", help="Also train on copies of the texts in this disguise."),
    ] = None,
    **options: Any,
) -> None:
    """Train a small n-gram judge on labelled texts. Use it as -j ngram:MODEL."""
    from hanmask.harness.fit import fit

    fit(flag.one_or_several(labelled), output=output, augment=augment or (), **options)
