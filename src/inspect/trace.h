#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/error.h"
#include "function/observer.h"
#include "jinja/template.h"
#include "render/top_file.h"

namespace brine::inspect {

/// A Pos as a key.
inline std::uint64_t key_of(Pos pos) { return std::uint64_t{pos.file} << 32U | pos.offset; }

/// What was decided while one minion's pillar, or its states, were compiled. It lets no template ask the machine.
class Trace final : public Observer {
 public:
  enum class Detail { results, reasons };

  struct TopTrial {
    std::string saltenv;
    Value target;
    bool matched = false;
    std::vector<render::Assignment> assignments{};  // these two only with Detail::reasons
    std::vector<match::Verdict> verdicts{};
  };

  struct Sls {
    std::string name;
    Pos wanted_at;
    std::unordered_set<std::uint64_t> written{};  // the positions of its keys and values
  };

  /// A pillar value that gave way to another, or went without a successor.
  struct Replacement {
    Value key;
    Value before;
    std::optional<Value> after;
  };

  /// A question to the machine that was not asked.
  struct Unasked {
    std::string function;
    Pos pos;

    /// Unlike any other answer, that of gpg stays the same for as long as the trees do.
    bool is_decryption() const { return function == "gpg"; }
  };

  /// An unquoted scalar that reads differently from how YAML types it.
  struct Retyped {
    std::string written;
    Value value;
  };

  explicit Trace(Detail detail) : detail_(detail) {}

  /// Whether an error may come only from an answer that the machine was not asked for.
  bool is_doubtful(const Error& error) const;
  /// The SLS whose data holds what was written at `pos`.
  const Sls* sls_that_wrote(Pos pos) const;

  bool wants_decisions() const override { return detail_ == Detail::reasons; }
  void decided(const jinja::Decision& decision) override { decisions.push_back(decision); }
  bool allows_machine(std::string_view function, Pos pos) override;
  void skipped(Pos pos) override;
  void printed_unknown(Pos pos) override;
  void reaches_pillar() override;
  void reads_template(const std::string& local_path) override;
  void passed_over(const Error& slip) override { slips.push_back(slip); }
  void typed(std::string_view written, const Value& value) override;
  void tried(const render::TopEntry& entry, const match::Target& target, const match::Subject& subject,
             bool matched) override;
  void refused_target(const Error& error) override { bad_targets.push_back(error); }
  void starts_file() override;
  void rendered(const std::string& sls, Pos wanted_at, const Value& document) override;
  void failed(const Error& error) override;
  void merged_pillar(const Value& before, const Value& after) override;

  std::vector<TopTrial> top_trials;
  std::vector<Error> bad_targets;
  std::vector<Unasked> unasked;
  std::vector<Pos> skipped_at;
  /// The local paths of the templates that took part in a render whose output is not all known.
  std::set<std::string> partly_rendered;
  std::vector<Retyped> retyped;
  std::vector<Error> slips;
  /// Something that would have been compiled was not.
  bool has_gaps = false;
  /// So it was with the pillar that these states read.
  bool pillar_has_gaps = false;

  // Only with Detail::reasons.
  std::vector<jinja::Decision> decisions;
  std::vector<Sls> files;
  std::vector<Replacement> replacements;

 private:
  void mark_file_partial();

  Detail detail_;
  Strings file_templates_;
  bool file_is_partial_ = false;
  bool file_has_gaps_ = false;
  bool file_has_placeholders_ = false;
  std::unordered_set<std::uint64_t> doubtful_;
};

/// Whether a string anywhere in `value` stands for an answer that was not asked for.
bool holds_unknown(const Value& value);
/// A copy with a jinja::Unknown for each such string, for further templates to read.
Value with_unknowns(const Value& data);

}  // namespace brine::inspect
