#include "modules/undo/progress.h"

#include "os/files.h"

namespace brine::modules::undo {
namespace {

std::string path_of_attempt(const std::string& folder, std::size_t number) {
  return fmt::format("{}/undone-{}", folder, number);
}

}  // namespace

Progress::Progress(const Journal& journal, bool is_dry) : folder_(journal.path), is_dry_(is_dry) {
  while (os::exists(path_of_attempt(folder_, attempts_ + 1))) {
    for (const Record& record : read_records(path_of_attempt(folder_, ++attempts_)).records) take(record.fields);
  }
}

void Progress::end(const RecordedStep& step, bool is_done, const std::string& jid) {
  add({{"is", is_done ? "done" : "left"},
       {"step", step.key},
       {"by", step.kind == RecordedStep::Kind::command ? "" : jid}});
}

void Progress::sync() {
  if (writer_) writer_->sync();
}

void Progress::add(const Dict& fields) {
  if (!is_dry_) {
    if (!writer_) writer_.emplace(path_of_attempt(folder_, attempts_ + 1));
    writer_->write(fields);
  }
  take(fields);
}

void Progress::take(const Value& fields) {
  const std::string& is = fields["is"].as_string();
  const std::string step = fields["step"].str();
  if (is == "begun") {
    begun_.insert(step);
  } else if (is == "left") {
    begun_.erase(step);
  } else if (is == "done") {
    begun_.erase(step);
    done_[step] = fields["by"].as_string();
  } else if (is == "owed") {
    Dict service = fields["service"].as_dict();
    const std::string name = service.get("name").str();
    if (const Value* earlier = owed_.find(name)) {
      if ((*earlier)["start"].truthy()) service.set("start", true);
      if ((*earlier)["action"] != service.get("action")) service.set("action", "restart");
    }
    owed_.set(name, std::move(service));
  } else if (is == "settled") {
    owed_.erase(fields["name"].as_string());
  } else if (is == "complete") {
    is_complete_ = true;
  } else if (is == "reopened") {
    is_complete_ = false;
    std::erase_if(done_, [&](const auto& entry) { return entry.second == fields["by"].as_string(); });
  }
}

}  // namespace brine::modules::undo
