#pragma once

#include "common/activity.h"
