#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

namespace dray {

// Runs a RapidCheck property with a fixed seed.
template <class Property>
void for_all(int cases, const Property& property) {
  rc::detail::TestParams params;
  params.seed = 1;
  params.maxSuccess = cases;
  params.maxSize = 200;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), params);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace dray
