#include "store/database.h"

namespace brine::store {

void Database::transaction(const std::function<void()>& work) {
  try {
    begin();
    work();
    commit();
  } catch (...) {
    roll_back();
    throw;
  }
}

}  // namespace brine::store
