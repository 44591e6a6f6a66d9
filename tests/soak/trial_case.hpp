#pragma once

#include <cctype>
#include <memory>
#include <string>
#include <utility>

#include "case.hpp"
#include "routes/trial.hpp"

namespace ridgeline::test::soak {

/// A trial of the kernels' tests, by its public function.
class TrialCase : public Case {
 public:
  explicit TrialCase(std::unique_ptr<Trial> trial) : trial_(std::move(trial)), outcome_(*trial_) {
    description = trial_->description;
    const std::string route = name_of(trial_->routes(outcome_.to).at(0));
    kernel = std::isdigit(route[0]) != 0 ? "direct" : route.substr(0, route.find_first_of(" ,"));
  }

  void launch(Stream stream) override {
    outcome_.to.stream = stream;
    trial_->run(nullptr, outcome_.to);
  }

  std::string fault() override { return outcome_.fault(); }

 protected:
  std::unique_ptr<Trial> trial_;

 private:
  Outcome outcome_;
};

template <class Kind, class... Arguments>
std::unique_ptr<Case> case_of(Backend backend, Random& random, const Arguments&... arguments) {
  return std::make_unique<TrialCase>(std::make_unique<Kind>(backend, random, arguments...));
}

}  // namespace ridgeline::test::soak
