#include "state/pacing.hpp"

#include "base/record.hpp"

namespace swarmctl::state {

BOOST_DESCRIBE_STRUCT(PastMove, (), (time, service, from, counted, one_way))
BOOST_DESCRIBE_STRUCT(Pacing, (), (paused, paused_until, moves, uneven_since))

json::object EncodePacing(const Pacing& pacing) { return Encode(pacing); }

Result<Pacing> DecodePacing(const OwnConfig& config) { return config.As<Pacing>(); }

}  // namespace swarmctl::state
