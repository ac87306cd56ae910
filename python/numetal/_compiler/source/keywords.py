"""Removes or respells the words of MSL that clang does not know, or reads differently.

MSL                             C++
kernel void k(...)              void k(...)
device float* x [[buffer(0)]]   device float* x
coherent(device) device int* p  device int* p
1.5H, 1.5bf                     1.5h, 1.5_bf
ray_data Hit& hit               Hit& hit
int concept;                    int concept_;
"""

import re
from collections.abc import Iterator

from numetal._compiler.source.kernels import BINDINGS, INPUTS
from numetal._compiler.source.syntax import OPERATORS, OTHER_SPACES, Outline
from numetal._compiler.source.tokens import Edits, Token

_STAGES = {"kernel", "vertex", "fragment"}
_COMPUTE_ATTRIBUTES = {
    *INPUTS,
    *BINDINGS,
    "function_constant",
    "host_name",
    "id",
    "max_total_threads_per_threadgroup",
    "required_threads_per_threadgroup",
}
# Functions of other stages are parsed, and never run.
_OTHER_ATTRIBUTES = set(
    """
    alias_implicit_imageblock alias_implicit_imageblock_color amplification_count amplification_id
    attribute barycentric_coord base_instance base_vertex center_no_perspective center_perspective
    centroid_no_perspective centroid_perspective clip_distance color depth early_fragment_tests flat
    front_facing function_groups imageblock_data index instance_id intersection invariant
    max_total_threadgroups_per_mesh_grid mesh object patch patch_id payload point_coord point_size
    position position_in_patch primitive_culled primitive_id raster_order_group
    render_target_array_index sample_id sample_mask sample_no_perspective sample_perspective shared
    stage_in stencil stitchable user user_annotation vertex_id viewport_array_index visible

    pixel_position_in_tile pixels_per_tile post_depth_coverage tile_index

    accept_intersection continue_search curve_parameter direction distance function_id geometry_id
    geometry_intersection_function_table_offset instance_id_count
    instance_intersection_function_table_offset key_frame_count max_distance min_distance
    object_to_world_transform opaque origin primitive_data time user_instance_id
    world_space_direction world_space_origin world_to_object_transform
    """.split()  # noqa: SIM905
)
_MSL_ATTRIBUTES = _STAGES | _COMPUTE_ATTRIBUTES | _OTHER_ATTRIBUTES
# Keywords of later C++, which are ordinary names in MSL.
LATER_KEYWORDS = {"char8_t", "concept", "consteval", "constinit", "requires"}
# The standard library defines these suffixes under the only spellings that clang allows it.
_SUFFIXES = {"H": "h", "bf": "_bf", "BF": "_bf"}
_NARROW_LITERAL = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(H|bf|BF)")
_BEFORE_A_TYPES_NAME = {"struct", "class", "union", "enum", "namespace", "typename", "using"}
_WORD_OPERATORS = {"and", "or", "xor", "bitand", "bitor", "not_eq", "and_eq", "or_eq", "xor_eq"}
_AFTER_A_NAME = {*"=;,:()[]{}>", "alignas", "__attribute__", *_WORD_OPERATORS}
_COHERENCE_SCOPES = {"device", "threadgroup", "system"}


def without_coherence(tokens: list[Token], edits: Edits) -> list[Token]:
    """Drops `coherent` and `coherent(scope)`, which change nothing on the CPU and CUDA drivers."""
    dropped: set[int] = set()
    for i, token in enumerate(tokens[:-4]):
        if token.text == "coherent":
            before, after, scope, end = (tokens[i + step].text for step in (-1, 1, 2, 3))
            count = 4 if (after, end) == ("(", ")") and scope in _COHERENCE_SCOPES else 1
            if count > 1 or "device" in (before, after):
                edits.replace(token, tokens[i + count - 1])
                dropped.update(range(i, i + count))
    return [token for i, token in enumerate(tokens) if i not in dropped] if dropped else tokens


def remove_attributes(outline: Outline, edits: Edits) -> None:
    for lists in outline.attribute_lists.values():
        for found in lists:
            if any(attribute.name in _MSL_ATTRIBUTES for attribute in found.attributes):
                edits.replace(found.first, found.last)


def _declares_type(outline: Outline, i: int) -> bool:
    before = i - 1
    while outline.text(before) == "::":
        before -= 2
    while outline.text(before) == ")" and outline.text(outline.partner[before] - 1) in OPERATORS:
        before = outline.partner[before] - 2
    if outline.text(before) in _BEFORE_A_TYPES_NAME:
        return True
    if outline.text(i + 1) not in _AFTER_A_NAME:
        return False
    while i > 0 and outline.text(i) not in ("typedef", ";", "{"):
        i = (outline.partner[i] if outline.text(i) == "}" else i) - 1
    return outline.text(i) == "typedef"


def _other_spaces(outline: Outline) -> Iterator[Token]:
    """Where they qualify a type. A source may also use these words as names."""
    places = [i for i, token in enumerate(outline.tokens[:-1]) if token.text in OTHER_SPACES]
    types = {outline.text(i) for i in places if _declares_type(outline, i)}
    names = {
        outline.text(i)
        for i in places
        if outline.text(i + 1) in _AFTER_A_NAME and not outline.follows_parameters(i)
    }
    for i in places:
        before, token, after = (outline.tokens[i + step] for step in (-1, 0, 1))
        leads = (after.is_name and after.text not in _AFTER_A_NAME) or after.text == "::"
        follows_type = (before.is_name and before.text != "return") or before.text in (">", "*")
        trails = follows_type and after.text in ("*", "&", "&&") and token.text not in names
        if (leads or trails) and token.text not in types:
            yield token


def rewrite_keywords(outline: Outline, edits: Edits) -> None:
    for token in _other_spaces(outline):
        edits.replace(token, token)
    stages: set[int] = set()
    for declaration in outline.declarations:
        if declaration.parameters is not None or declaration.is_instantiation:
            stages.update(
                outline.walk(declaration.head, declaration.parameters or declaration.last)
            )
    for i, token in enumerate(outline.tokens):
        if token.text in _STAGES and i in stages and outline.text(i + 1) != "(":
            edits.replace(token, token)
        elif token.text[-1] in "HfF" and (literal := _NARROW_LITERAL.fullmatch(token.text)):
            edits.replace(token, token, literal[1] + _SUFFIXES[literal[2]])
        elif token.text in LATER_KEYWORDS:
            edits.replace(token, token, f"{token.text}_")
