"""Every tuning constant of a fill, one frozen dataclass a stage. For a trial, pass changed copies.

Units: "px" are pixels of the pyramid level in question, and "grey levels" run from 0 to 255. A hole's depth
is its greatest distance from a known pixel, and "depths" are multiples of that. A pair is (least, most).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

PATCH = 8  # A patch's side in px. It is no parameter: the kernels are written for it.


def by_depth(bounds: tuple[int, int], depth: float) -> int:
    """The least for a scratch 8 px deep, of which a mask may have hundreds, and the most from 24 px on."""
    return round(np.interp(depth, (8, 24), bounds))


@dataclass(frozen=True)
class ContextParams:
    """Cutting the mask into regions, and building an image pyramid round each."""

    # A region longer than both of these is cut, since its box would hold far more than its surroundings.
    longest_region: int = 192  # px
    longest_region_in_depths: float = 10
    small_region: int = 32**2  # px². Time goes to Python below this, so one thread fills all such regions.
    margin_in_depths: float = 3  # Context round a region: as far as the search for patches reaches.
    least_margin: int = 32  # px. Even a speck needs some patches to choose from.

    rim_width: int = 3  # px. How far inside its object a careless mask may stop.
    rim_shortest_outline: int = 24  # Points. A shorter outline is too small a sample.
    rim_least_step: float = 10.0  # Grey levels, averaged over the colours. Less may be grain.
    rim_abruptness: float = 3.0  # The step over the next one outwards. A gradient or a texture has about 1.
    rim_share: float = 0.35  # Of the outline. A mask that ignores the picture's edges stays well below it.

    tone_samples: int = 10_000  # Pixels. Enough for the percentiles that map a deep photo to 8 bits.
    alpha_ring: int = 3  # px round the hole whose alpha bounds the fill. A soft edge spans about this.
    texture_gain: float = 2.6  # Weight of the texture channel in a patch distance; a colour channel has 1.
    own_texture: float = 0.33  # Share measured on the level itself. Reducing has hidden the rest.
    start_depth: float = 34  # px. Deeper, patches cannot span the hole; shallower, the guide's shapes go.
    least_coverage: float = 0.88  # Share of known px in whole patches. Below it a thin sky may offer none.
    largest_start: int = 300**2  # px². Starting a level finer takes several times as long, so not past this.
    least_sources: int = 16  # Patches. A level with fewer is too poor to start on.


@dataclass(frozen=True)
class ValueParams:
    """Values that are no snapshot's. The ring is the known pixels beside the hole."""

    least_marker: float = 99  # The size of the smallest no-data value in common use.
    hidden_alpha: float = 0.02  # Of opaque. Lossy formats leave this much where there was none.
    outlier: float = 8  # Times the ring's brightest. What is brighter still counts as unknown.
    knee: float = 4  # Times the ring's lower quartile: where the tone curve turns logarithmic.
    highlights: float = 8  # Times the knee. A picture with nothing brighter needs no curve.

    palette_size: int = 64  # Colours. With more, the nearest is hardly further than a rounding.
    palette_spacing: float = 0.025  # Of the greatest value: the least usual gap between a palette's colours.
    surface_ring: int = 3  # px
    stray_share: float = 0.015  # Of the ring. A photo has more of it between two surfaces, in soft edges.
    jump_in_steps: float = 12  # Times the usual step between neighbours. Texture leaves no such gap.
    least_jump: float = 0.1  # Of the ring's range, so that rounding makes none.
    surface_tolerance: float = 2.5  # In the same steps. A value this near to a surface is its noise.


@dataclass(frozen=True)
class InkParams:
    """Whether the hole lies on paper."""

    tint: float = 20  # Grey levels. Paper varies by this much, with its shading, noise and tinted rows.
    least_paper: float = 0.55  # Of the ring. Bold print covers less than the rest.
    window: int = 52  # px. The ground is the median over this, so wider strokes count as ground.
    least_contrast: float = 60  # Grey levels between ink and ground.
    ink_share: float = 0.3  # Of that contrast: where ink starts. Hairlines are paler than stems.
    most_on_edges: float = 0.35  # The share of the ink that may lie where the ground itself steps as much.
    faint_share: float = 0.12  # Of it: where faint marks start.
    most_faint: float = 0.3  # Their area away from ink, over the ink's,
    most_specks: float = 0.004  # and the share of the page that noise may add.
    unevenness: tuple[float, float] = (0.015, 0.07)  # Of bare ground, over that contrast: the most,
    one_sided: float = 0.95  # and the most if this share of the ink is darker than the ground, or lighter.
    darkest_row: float = 0.18  # Of that contrast: the tint of a table's rows.
    shading_sides: tuple[int, int] = (5, 31)  # px. Where a quarter of the ground's means over these squares
    most_shading: float = 2.5  # differ by more grey levels than this, it is no paper,
    least_lettering: float = 0.4  # unless this share of the ink is letters. Old paper has stains.


@dataclass(frozen=True)
class LetterParams:
    """Finding lettering. A mark is a connected piece of ink, and the size is that of the usual letter."""

    dot_share: float = 0.66  # Of its box, which a dot fills and a letter does not.
    smallest: int = 5  # px. A smaller mark is a dot.
    largest: int = 100  # px
    fewest: tuple[int, int] = (5, 2)  # Whole letters in the context box. The second is for black on white,
    crisp: float = 210  # which has this contrast, in grey levels.
    text_over_drawing: float = 0.6  # The letters' ink over all else but rules. With less, it is a drawing.
    least_text: float = 0.1  # Of all the ink. A brick wall is rules and a few scraps.
    tallest: float = 3  # Sizes. It allows for capitals and headings.
    longest_word: float = 9  # Times its height.
    least_depth: float = 0.45  # Sizes. A shallower hole is a scratch,
    least_cut: float = 0.05  # if this share of its ring is ink.
    tone_window: int = 17  # px. Screentone covers such a square,
    most_dots: float = 7  # with more dots in it than this,
    blank_run: int = 11  # or with no blank row or column of this many px.
    tone_weight: float = 0.3  # What its ink counts beside a drawing's. Forms have tinted cells too.
    repeating: float = 0.8  # The share of a pattern's ink that its shift explains.
    rule_in_sizes: float = 2.5  # The shortest rule. No letter has so long a stroke.


@dataclass(frozen=True)
class StrokeParams:
    """Tracing strokes to the hole, and joining them across it. Lengths are in px, and angles in radians."""

    least_depth: float = 8  # The guide bridges a shallower hole as well.
    seed_gaps: tuple[int, int] = (1, 7)  # Tracing starts where ink crosses rings this far from the hole.
    most: int = 200  # More such places are hatching, which patches continue.
    reach: int = 40  # The length that is traced. A longer one bends too much to give a direction.
    shortest: int = 8
    swelling: float = 0.35  # A cross-section with so much more or less ink than usual is at a junction.
    least_sag: float = 0.12  # A stroke that misses a straight line by less, on average, is straight.
    most_wobble: float = 0.6  # One that misses an arc by more is no stroke.
    least_side: float = 0.35  # Its contrast with one side, over that with the other.
    straight: float = 0.35  # Two ends that miss one line by less, on average, lie on it.
    # Each of these three would alone rule out a join.
    kink: float = 0.5  # The departure from a circle.
    bend: tuple[float, ...] = (0.7, 1.4, 2.8)  # The whole turn, if none, one or both of the ends curve.
    widening: float = 1.2  # The logarithm of the ratio of the widths.
    most_bare: int = 4  # Half pixels of a join that may run over bare paper.


@dataclass(frozen=True)
class StarParams:
    """Completing the stars that a thin hole cuts. Lengths are in px."""

    deepest: float = 12  # A deeper hole would stand out if it had no stars of its own.
    least_in_sigmas: float = 3.5  # Of the sky's noise. Brighter pixels belong to stars.
    least_sky: float = 0.3  # Of the ring.
    radius: int = 14  # Of the largest star.
    window: float = 5  # A centre is found from the slopes this near, so that other stars do not count.
    least_fit: float = 0.6  # A star explains a pixel if it gives this share of its light,
    least_explained: float = 0.7  # and stars have to explain this share of the light in the ring.


@dataclass(frozen=True)
class GroundParams:
    """A plain ground round the hole."""

    ring: int = 4  # px that must be plain all round. A narrower ring may be an object's rim.
    shallowest: float = 13  # px. Patches fill a shallower hole from its ring.
    fewest_samples: int = 40  # With fewer, a surface would fit anything.
    most_noise: float = 6  # Grey levels. More is texture.
    texture_in_sigmas: float = 4.5  # What the texture channel reads in white noise.
    uneven: float = 1.2  # Grey levels by which the ring may miss a surface beyond its noise.
    least_tolerance: float = 4  # Grey levels. What is further from the surface is no ground,
    tolerance_in_sigmas: float = 5  # with this allowance for noise.
    room_in_patches: float = 1.5  # The width of ground that synthesis needs, at its first level,
    least_beyond: float = 0.1  # and the share of that band that must be something else to spoil it.
    beyond_contrast: float = 30  # Grey levels by which that differs. A wall's shading differs by less.
    curve_gain: float = 0.6  # A curved surface has to leave less than this share of a plane's error.
    halo: int = 2  # px round a mark that its blur reaches.
    grain_sigma: float = 3  # px. Finer detail is grain, and the rest is shading.
    grain_tile: int = 8  # px. Grain is copied in such pieces, so that it keeps its size,
    grain_tries: int = 6  # from this many places in turn. The pixels left over are copied singly.

    depth: float = 200  # px. Marks are looked for at the finest level at which the hole is no deeper.
    # Of the ink at the hole, in a drawing and among letters. With less, the strokes stand for all the rest.
    most_unexplained: tuple[float, float] = (0.15, 0.5)
    ink: InkParams = InkParams()
    letters: LetterParams = LetterParams()
    strokes: StrokeParams = StrokeParams()
    stars: StarParams = StarParams()


@dataclass(frozen=True)
class GuideParams:
    """The network's prediction, and the smooth surface that replaces it in skies and walls."""

    margin_in_depths: float = 0.8  # Context that the network sees. Its cost grows with the area.
    least_margin: int = 24  # px. A shallow hole still needs some context.
    largest_speck: int = 128  # px². A smooth fill guides so small a hole well enough.
    largest_area: int = 1024**2  # px². Bounds the network's cost where almost nothing is known.

    surface_band_in_depths: float = 0.5  # Width of the ring that the surface is fitted to.
    surface_least_band: int = 4  # px. A thinner ring shows no slope.
    surface_blocks: int = 12  # Blocks along the ring's box. The residual is averaged in each, to drop grain.
    surface_fewest_blocks: int = 12  # With fewer, the six terms would fit anything.
    surface_residual: float = 0.6  # Grey levels. Confidence is 1 up to here, and 0 at twice this.
    # Ridge weights of 1, y, x, y², yx and x². A ring on one side of the hole cannot fix the curved terms.
    surface_ridge: tuple[float, ...] = (0, 1e-4, 1e-4, 1e-2, 1e-2, 1e-2)


@dataclass(frozen=True)
class LineParams:
    """Line segments and their vanishing points. Lengths are in pixels of the judge's level."""

    margin: tuple[int, int] = (24, 72)  # How far round the hole segments are looked for.
    detector_scale: float = 0.7  # LSD's own reduction. Its time goes with the square.
    shortest: float = 10  # A shorter segment says too little about its direction.
    segments: int = 160  # The weightiest are kept, which bounds the cost in foliage.
    proposers: int = 36  # Each of these segments, and each pair of them, proposes a vanishing point.
    gap: float = 16  # A segment that aims at the hole weighs e times less for each such gap before it.
    bystander: float = 0.1  # The weight of one that does not. It still helps to place a point.
    angle: float = 0.008  # Radians by which a long segment may miss its point. Lenses bend lines.
    end_error: float = 0.5  # How far a segment's end may be off, which widens that angle for short ones.
    points: tuple[int, int] = (2, 5)  # A room has three. The rest serve furniture, stairs and lone lines.


@dataclass(frozen=True)
class CopyParams:
    """Shifted copies. They are searched for at the scale at which the hole is at most `depth` px deep."""

    depth: float = 28
    reach_in_depths: float = 3.3  # The longest shift.
    reach: tuple[int, int] = (24, 64)  # Its bounds, in the search's pixels.
    ring_in_depths: float = 1.3  # The width of the ring of known pixels on which copies are compared.
    ring_points: tuple[int, int] = (240, 720)  # A sample of the ring is as telling as all of it.
    hole_points: int = 120  # A sample of the hole, to see whether a shift brings known pixels into it.
    largest_error: float = 72  # In levels. The cap keeps clutter from ruling out a good shift.
    cover_power: float = 0.25  # How much dearer a shift is for bringing in unknown pixels.
    repeats: int = 3  # A shift that ends in the hole is taken again, up to so many times in all.
    perspective: tuple[float, float] = (0.04, 0.75)  # A plane is rectified if its scale changes so much.
    planes: tuple[int, int] = (0, 1)  # Slanting planes to search. Each costs as much as the frame.
    copies: tuple[int, int] = (3, 7)  # Three for the whole ring, and four for parts of it.
    steps: int = 7  # Of the alignment, at each of two scales. The search has left it under a pixel to go.
    stiffness: float = 0.02  # Holds the alignment still along a straight edge, where nothing pins it down.


@dataclass(frozen=True)
class DistinctParams:
    """Things that show only once. Lengths are in the judge's cells."""

    window: int = 11  # A cell's surroundings are the median over this square, so larger things are not found.
    least_contrast: float = 40  # With those, in weighted grey levels. Barring fainter things spoils textures.
    likeness: float = 0.5  # Of that contrast. A cell that differs by less is alike.
    apart: int = 10  # Nearer cells may show the same thing.
    most_alike: int = 2  # Far cells. So few may be chance.


@dataclass(frozen=True)
class JudgeParams:
    """Mixing the candidates. The judge was trained at this scale, so a great change needs a new one."""

    depth: float = 160  # px. It works at the finest level at which the hole is no deeper,
    area: int = 520**2  # and its box no larger, in px². Its cost grows with the area.
    seed_share: float = 0.6  # Of the candidates that any seed but 0 keeps, so that it gives another fill.
    # The share of slopes that run one way. Up to the first it is texture, and from the second on, lines.
    coherence: tuple[float, float] = (0.65, 0.9)
    coherence_sigma: float = 4  # px. It is measured over this area.
    lines: LineParams = LineParams()
    copies: CopyParams = CopyParams()
    distinct: DistinctParams = DistinctParams()


@dataclass(frozen=True)
class FollowingParams:
    """How far patches may stray from a guide that states its error."""

    edge_sigma: float = 3.5  # px. What is finer than this counts as the guide's edges.
    pooling_sigma: float = 3.0  # px. Strengths are measured over this area, to be steady.
    faint_edge: float = 0.08  # An edge counts half if its slope squared is this share of the error squared.
    tolerance: float = 1.4  # Times the error: the most that patches add, however much they differ.

    held_share: float = 0.9  # Of the estimate that patches are matched on, along the guide's edges.
    held_caution: float = 2.2  # Factor on the error when those are chosen. Soft ones attract faint patches.
    held_sharpening: float = 0.8  # The share of the guide's detail that is added, for the same reason.
    held_sigma: float = 2.0  # px. What is finer counts as that detail.
    held_chroma: float = 0.6  # The least share in chroma, edge or not. Else a coloured scrap sustains itself.

    guide_share: float = 0.45  # Of the finished fill, where the guide has as much detail as the patches.
    tint_side: int = 21  # px. What counts as a broad difference.
    detail_sigma: float = 1.0  # px. What is finer counts as detail,
    detail_pooling_sigma: float = 6.0  # and is measured over this area.
    faint_detail: float = 0.3  # Grey levels, squared. Less is flat colour, which is left alone.


@dataclass(frozen=True)
class NeuralParams:
    """Eq. 7 of the CASI paper. Each term is a mean, and the feature patches' term has weight 1."""

    pixel_weight: float = 30  # Keeps the result near the guide.
    variation_weight: float = 30  # Eq. 8. Keeps out the noise that descent on features leaves.
    scales: int = 3  # Pyramid levels solved, from coarse to fine.
    matchings: int = 4  # Times a scale that the patches are matched anew.
    steps: int = 10  # L-BFGS iterations after each matching.
    margin: int = 16  # px of context that pass through VGG with the hole.
    least_reach: int = 16  # Features. N(i) reaches this far past the nearest known patch.
    largest_area: int = 384**2  # px². A larger hole is solved at reduced size, and patches do the rest.


@dataclass(frozen=True)
class SynthesisParams:
    """Patch search and voting. An iteration is one vote and one pass of propagation."""

    dense_area: int = 80_000  # px². A larger focus has its patches 4 px apart, not 2, to save time.
    iterations: tuple[int, int] = (4, 6)  # At the first level: one per px of depth, within these bounds.
    edge_levels: int = 2  # Finer levels at which the hole's edge, which shows more at each, is searched too.
    edge_iterations: int = 4  # At each of those, so that what is found there spreads inwards.
    fine_iterations: int = 1  # At levels finer still. Full resolution gets none: offsets have settled.
    grain_levels: int = 1  # Grain is restored up to this start. Beyond it, neighbours share their sources.

    guide_weight: float = 0.7  # Share of the way that a patch's mean colour is moved to the guide's.
    coarse_weight: float = 0.7  # The same towards the coarser level, at the edge levels. Later it is 1.
    flat_texture: float = 3.0  # Texture channel. Below it a step would show, so both weights rise to 1.
    texture_boost: float = 2.0  # Factor on the guide's texture. A blurred guide favours faint patches.
    coherence_weight: float = 0.22  # Share added to a patch's cost for each neighbour with another offset.
    usage_penalty: float = 0.1  # Share added to a source's cost for each further copy. Repeats make stripes.
    usage_sigma: float = 1.5  # px. Sources this close count as the same.
    deepest_vote: int = 32  # px. Votes stop weakening at this depth, or they would underflow.
    vote_sigma: float = 2.0  # px. The last vote favours each patch's middle, which keeps it sharp.

    settling_share: float = 0.5  # Copies with this share of the guide spare a patch the search,
    leading_share: float = 0.2  # if the best one that it can use has this share of theirs.

    reach_in_depths: float = 3.3  # How far the first search looks. Its cost grows with the square,
    reach: tuple[int, int] = (24, 48)  # so it keeps within these px,
    longest_reach: int = 128  # or these, for a patch that has no source nearer.
    edge_reach: int = 16  # px. What continues the hole's edge lies close to it.
    distance_penalty: float = 5.0  # Share added to the cost at the end of the reach. Near sources fit better.
    seed_grid: int = 7  # Cells a side of the random factors by which a seed makes parts of the photo dearer.
    seed_sigma: float = 0.8  # Of their logarithm: enough to change the choice among good sources.


@dataclass(frozen=True)
class BlendParams:
    """From the patches to the photo's own values."""

    guide_weight: float = 0.25  # Share of the way that the low frequencies are moved to the guide's.
    guide_sigma_in_depths: float = 0.12  # What counts as low. In a shallow hole the guide is right for more.
    guide_sigma: tuple[float, float] = (0.6, 2.0)  # Its bounds, in the guide's px.
    largest_seam: int = 150_000  # px². The seam's correction is smooth, so a larger box gets it reduced.
    largest_avoided_step: float = 24  # Grey levels. More is the avoided thing's edge, which must stay out.

    grain_sigma: float = 0.9  # px. Finer detail than this is grain.
    grain_pooling_sigma: float = 2.2  # px. Its strength is measured over this area, to be steady.
    most_grain_gain: float = 2.0  # A greater factor would bring out artefacts.
    grain_floor: float = 0.01  # Texture channel. Gives the most gain where a hole is too thin to measure in.

    coarse_grain_sigma: float = 3.0  # px. Film has grain up to this size, which a scratch's guide lacks.
    coarse_grain_pooling: float = 10  # px. Its strength is measured over this area.
    # The mean square over the squared mean size. Noise has 1.57, and from the second on there are edges.
    grain_peakedness: tuple[float, float] = (1.66, 1.8)
    strongest_grain: tuple[float, float] = (15, 22)  # Grey levels. From the second on, it is grass or gravel.
    most_coarse_gain: float = 1.5

    edge_gradient: float = 5.0  # Grey levels a px. Here a gradient weighs a quarter of what flat colour does.
    own_gradient_share: float = 0.4  # Of the fill's own. A slighter step that no source has is smoothed out.
    flat_fidelity: float = 1.5e-4  # Weight of a pixel's present value in flat colour, where tints must go,
    busy_fidelity: float = 2e-2  # and what texture adds to that, since it hides them.
    sweeps_in_depths: float = 2  # Of the Poisson solver. The boundary has to reach the hole's middle.
    over_relaxation: float = 1.85  # Factor on each step, which speeds that up. It must stay below 2.


class ThinPass(NamedTuple):
    """One prediction of a thin hole. It is a tuple, so that a kernel can read it."""

    taps: int = 40  # The pixels nearest to a cell, on which patches are compared.
    falloff: float = 1.5  # The last of them weighs e to this power times less than the first.
    estimate_weight: float = 0.0  # That of a pixel in the hole. With 0, only known pixels are taken.
    mean_share: float = 0.7  # Of a difference in mean, which the search forgives,
    bias_share: float = 0.9  # and which the mix corrects.
    distance_penalty: float = 0.0012  # Share added to a cost, for each px² of distance.
    flat_sigma: float = 4.0  # Grey levels. Where those pixels vary less, any patch nearby will do,
    flat_rows: int = 10  # so only this many rows above and below are searched.
    patches: int = 6  # In a mix. More give a truer edge, and a flatter texture.
    ridge: float = 0.3  # Times a patch's cost. It keeps the mix from fitting noise.
    vote_sigma: float = 3.0  # px
    confidence_power: float = 1.0  # A vote falls with this power of the mix's error.
    detail: float = 0.0  # Share put back of what the best patch has beyond the mix.
    grain: float = 1.3  # A further share in mere grain, since searching favours faint patches.
    sweeps: int = 8  # That spread the ring's error inwards.


@dataclass(frozen=True)
class ThinParams:
    """Dust, wires and scratches."""

    depth: float = 8  # px. A deeper hole needs a guide.
    clearance: int = 32  # px. Nearer than this to a deep part, a hole is filled with that part,
    longest_limb: int = 300  # and so is the rest of it, if that is no longer than about this many px.
    tile: int = 96  # px. Each tile costs some Python, and a margin that is read twice.
    reach: tuple[int, int] = (16, 32)  # px. How far patches are looked for: further in a wide hole,
    wide: tuple[int, int] = (5, 30)  # in which a square of this side fits in more than so many places.
    unknown_penalty: float = 1e4  # Share added to a patch's cost for each unknown pixel in its middle.
    seed_sigma: float = 0.5  # Of the logarithm of the random factor by which a seed makes each patch dearer.
    # The mean square of the steps between pixels, over their mean size squared. Gaussian noise has 1.57.
    grain_peakedness: tuple[float, ...] = (1.35, 1.45, 1.7, 2.0)  # Mere grain lies between the middle two.
    # What tells print from a photo. It is lenient, since reading the page has the last word.
    paper_tint: int = 20  # Grey levels by which paper varies,
    least_paper: float = 0.55  # over at least this share of the window.
    ink_contrast: int = 60  # Grey levels from the paper.
    ink_share: float = 0.015  # Of the window, at least.
    longest_ink_run: float = 9  # px along a row, on average.
    most_faint: float = 2  # Pixels between paper and ink, for each of ink.
    passes: tuple[ThinPass, ...] = (
        ThinPass(),
        ThinPass(56, estimate_weight=0.5, patches=3, detail=0.8, grain=0.45),
    )


@dataclass(frozen=True)
class Params:
    thin: ThinParams = ThinParams()
    context: ContextParams = ContextParams()
    values: ValueParams = ValueParams()
    ground: GroundParams = GroundParams()
    guide: GuideParams = GuideParams()
    judge: JudgeParams = JudgeParams()
    following: FollowingParams = FollowingParams()
    neural: NeuralParams = NeuralParams()
    synthesis: SynthesisParams = SynthesisParams()
    blend: BlendParams = BlendParams()
