#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace brine {

class Error;

namespace jinja {
struct Decision;
}
namespace match {
class Target;
struct Subject;
}  // namespace match
namespace render {
struct TopEntry;
}

/// Watches pillar and states being compiled, for `brine explain`, `check` and `diff`. Each notice comes from the code
/// that decides, so an explanation is true. It belongs to one thread.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Whether decided() and merged_pillar() are wanted, which slow the work.
  virtual bool wants_decisions() const { return false; }
  virtual void decided(const jinja::Decision& /*decision*/) {}

  /// Asked before a template runs a command or looks at the machine. On a no, its answer is a jinja::Unknown.
  virtual bool allows_machine(std::string_view /*function*/, Pos /*pos*/) { return true; }
  /// Part of a template was passed over, because it depends on such an answer.
  virtual void skipped(Pos /*pos*/) {}
  /// A placeholder was written for such an answer.
  virtual void printed_unknown(Pos /*pos*/) {}
  /// A template takes `pillar`, or the functions that can read it.
  virtual void reaches_pillar() {}
  /// Jinja is about to render or import this file.
  virtual void reads_template(const std::string& /*local_path*/) {}
  /// See function/passed_over.h.
  virtual void passed_over(const Error& /*slip*/) {}
  /// YAML took an unquoted scalar for something other than a string.
  virtual void typed(std::string_view /*written*/, const Value& /*value*/) {}

  virtual void tried(const render::TopEntry& /*entry*/, const match::Target& /*target*/,
                     const match::Subject& /*subject*/, bool /*matched*/) {}
  virtual void refused_target(const Error& /*error*/) {}

  /// For each SLS, this is followed by rendered() or failed().
  virtual void starts_file() {}
  virtual void rendered(const std::string& /*sls*/, Pos /*wanted_at*/, const Value& /*document*/) {}
  virtual void failed(const Error& /*error*/) {}
  /// A part of a pillar, before and after more was merged into it.
  virtual void merged_pillar(const Value& /*before*/, const Value& /*after*/) {}
};

}  // namespace brine
