#include "reconcilers/service/fresh_service.hpp"

namespace swarmctl::reconcilers {

void FreshService::Write(json::object spec) const {
  if (const auto allowed = context.MayWrite(); !allowed) return finish(Retry{allowed.error()});
  context.engine.UpdateService(Service().id, Service().version, std::move(spec), stop,
                               [finish = finish](const Result<json::value>& reply) {
                                 if (!reply) return finish(Retry{reply.error()});
                                 finish(RequeueAfter());
                               });
}

}  // namespace swarmctl::reconcilers
