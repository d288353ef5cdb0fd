#pragma once

#include "randjit/distributions/detail/derive.hpp"
#include "randjit/distributions/detail/recipe.hpp"
#include "randjit/distributions/engine.hpp"

namespace randjit::detail {

/// How groups of `size` elements are best dealt out to units.
Grouping grouping_for(Engine engine, int size);

/// How far apart the elements lie that read one block.
u32 spacing_of(Engine engine);

/// The engine of a family whose draws span the output's last axis.
Engine for_whole_draws(Engine engine);

/// The words of blocks of the main stream of `key`.
Line engine_words(Engine engine, const Quad<Value>& key, const BlockRange& range);

}  // namespace randjit::detail
