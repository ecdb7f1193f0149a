#pragma once

#include <optional>
#include <string>

#include "messages/event.h"
#include "messages/job.h"

namespace brine {

/// A minion on the private channel has got a job. Only those who follow that job hear of it.
struct Receipt {
  std::string jid;
  std::string minion;
  bool is_taken = false;  // false: by its own grains and pillar, the target does not mean it

  Event to_event() const {
    return {job_tag(jid, "receipt/" + minion), Dict{{"receipt", jid}, {"minion", minion}, {"taken", is_taken}}};
  }

  static std::optional<Receipt> from_event(const Event& event) {
    if (!event.data.is_dict() || !event.data["receipt"].is_string()) return std::nullopt;
    Receipt receipt{event.data["receipt"].str(), event.data["minion"].str(), event.data["taken"].truthy()};
    // A return may hold any field, but the master gives it its tag.
    return event.tag == receipt.to_event().tag ? std::optional(receipt) : std::nullopt;
  }
};

}  // namespace brine
