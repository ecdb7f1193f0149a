#pragma once

#include <utility>

#include "function/context.h"

namespace brine {

/// Marks the calls that are made while it lives as those of a template or of Python. Their failures are the caller's to
/// judge, so they do not decide the job's return code.
class NestedCall {
 public:
  explicit NestedCall(Context& context)
      : context_(context), was_nested_(std::exchange(context.nested, true)), retcode_(context.retcode()) {}
  NestedCall(const NestedCall&) = delete;
  NestedCall& operator=(const NestedCall&) = delete;
  ~NestedCall() {
    context_.nested = was_nested_;
    context_.set_retcode(retcode_);
  }

 private:
  Context& context_;
  bool was_nested_;
  int retcode_;
};

}  // namespace brine
