"""Our scores beside those that the CASI paper prints, and a verdict on each of its claims."""

import numpy as np

from casi.evaluation.statistics import paired_difference
from casi.measures.scoring import HIGHER_IS_BETTER

ERRORS = ("l1", "l2", "psnr")
CASI_IMAGENET, CASI_PARIS = (10.89, 2.83, 16.81), (7.49, 1.37, 20.37)

# Title, evaluation, measures, and for each run the paper's figures (None where it has none).
TABLES = [
    (
        "I and II: the loss terms",
        "imagenet",
        ERRORS,
        {
            "context-encoder": (12.15, 3.31, 15.59),
            "l2": (11.07, 2.57, 17.08),
            "l2-per": (11.21, 2.64, 16.95),
            "l2-adv": (11.15, 2.93, 16.68),
            "casi": CASI_IMAGENET,
            "per-0.4": (11.12, 2.93, 16.60),
            "per-0.7": (11.43, 3.06, 16.44),
            "casi-seed-1": None,
            "nearest": None,
        },
    ),
    (
        "III and IV: architecture, on Paris",
        "paris",
        ERRORS,
        {
            "casi-fc": (9.70, 1.71, 18.83),
            "casi-minus": (7.79, 1.43, 20.14),
            "casi": CASI_PARIS,
            "casi-seed-1": None,
        },
    ),
    (
        "IV: residual blocks, on ImageNet",
        "imagenet",
        ERRORS,
        {"casi-minus": (11.09, 2.93, 16.31), "casi": CASI_IMAGENET},
    ),
    (
        "V: 512 px",
        "large",
        (*ERRORS, "lemae", "lpips"),
        {
            "context-encoder": (9.04, 1.82, 18.90),
            "casi": (8.04, 1.53, 19.79),
            "casi-neural": (8.62, 1.73, 19.18),
            "casi-patch": None,
        },
    ),
    (
        "VI: Paris",
        "paris",
        ERRORS,
        {"context-encoder": (9.37, 1.96, 18.58), "casi": CASI_PARIS, "telea": None},
    ),
    (
        "VII to IX: similarity, local entropy and SME by ResNet-50",
        "imagenet",
        ("sme", "ssim", "fsim", "fsimc", "lemse", "lemae"),
        {
            "mean": (0.2063,),
            "context-encoder": (0.1467, 0.2579, 0.6977, 0.6899, 0.5872, 0.5391),
            "l2": (0.1862, 0.5196, 0.6255, 0.6202, 1.8926, 1.0795),
            "l2-per": (0.1542, 0.4927, 0.6843, 0.6779, 0.8454, 0.7219),
            "l2-adv": (0.1276, 0.5141, 0.7202, 0.7148, 0.4869, 0.4945),
            "casi": (0.1070, 0.5198, 0.7239, 0.7187, 0.4611, 0.4847),
            "per-0.4": (0.1074, 0.5093, 0.7203, 0.7149, 0.4470, 0.4759),
            "per-0.7": (0.0994, 0.4951, 0.7163, 0.7108, 0.4492, 0.4771),
            "casi-seed-1": None,
        },
    ),
    (
        "IX: SME by VGG-16",
        "vgg",
        ("sme",),
        {
            "mean": (0.1794,),
            "context-encoder": (0.1001,),
            "l2": (0.1444,),
            "l2-per": (0.1213,),
            "l2-adv": (0.0846,),
            "casi": (0.0721,),
            "per-0.4": (0.0704,),
            "per-0.7": (0.0632,),
            "casi-seed-1": None,
        },
    ),
]

# The claim, its evaluation and measure, the run that should win, and the one that should lose.
CLAIMS = [
    ("CASI beats Context Encoder", "imagenet", "psnr", "casi", "context-encoder"),
    ("CASI beats Context Encoder on Paris", "paris", "psnr", "casi", "context-encoder"),
    ("CASI beats Context Encoder at 512 px", "large", "psnr", "casi", "context-encoder"),
    ("The pixel loss alone has the best PSNR", "imagenet", "psnr", "l2", "casi"),
    ("The perceptual loss lowers L1 beside the adversarial one", "imagenet", "l1", "casi", "l2-adv"),
    ("A perceptual weight of 0.2 beats 0.4", "imagenet", "psnr", "casi", "per-0.4"),
    ("A perceptual weight of 0.2 beats 0.7", "imagenet", "psnr", "casi", "per-0.7"),
    ("Fully connected layers do harm", "paris", "psnr", "casi", "casi-fc"),
    ("Residual blocks help", "imagenet", "psnr", "casi", "casi-minus"),
    ("Residual blocks help on Paris", "paris", "psnr", "casi", "casi-minus"),
    ("The adversarial loss removes blur", "imagenet", "lemae", "l2-adv", "l2"),
    ("The perceptual loss restores meaning", "imagenet", "sme", "casi", "l2-adv"),
    ("The same by VGG-16", "vgg", "sme", "casi", "l2-adv"),
    ("Refinement adds detail", "large", "lemae", "casi-neural", "casi"),
    ("CASI does more than recall a training picture", "imagenet", "psnr", "casi", "nearest"),
]


def markdown(heads, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in (heads, ["---"] * len(heads), *rows))


def _row(run, scores, measures, printed):
    papers = dict(zip(measures, printed or (), strict=False))
    return [
        run,
        *(f"{np.mean(scores[m]):.4g}" + (f" ({papers[m]})" if m in papers else "") for m in measures),
    ]


def _verdict(claim, scores, measure, winner, loser):
    """A gap counts only past both its confidence interval and the gap between two seeds."""
    gap = paired_difference(scores[winner][measure], scores[loser][measure])
    noise = abs(paired_difference(scores["casi"][measure], scores["casi-seed-1"][measure]).mean)
    held = (gap.mean > 0) == (measure in HIGHER_IS_BETTER)
    verdict = ("held" if held else "failed") if gap.is_clear and abs(gap.mean) > noise else "within the noise"
    return [
        claim,
        f"{measure}: {winner} - {loser}",
        f"{gap.mean:+.3g} ± {gap.margin:.2g}",
        f"{noise:.2g}",
        verdict,
    ]


def write_tables(scores, budget, path):
    parts = [
        "Width {width}, {steps} steps of {batch} pictures. The paper's figures are in brackets.".format(
            **budget
        )
    ]
    for title, evaluation, measures, runs in TABLES:
        rows = [_row(run, scores[evaluation][run], measures, printed) for run, printed in runs.items()]
        parts += [f"### Table {title}", markdown(["Run", *measures], rows)]
    verdicts = [_verdict(claim, scores[evaluation], *rest) for claim, evaluation, *rest in CLAIMS]
    parts += [
        "### Claims",
        markdown(["Claim", "Test", "Gap, 95 % interval", "Between seeds", "Verdict"], verdicts),
    ]
    path.write_text("\n\n".join(parts) + "\n", "utf-8")
