import pytest

# What the harness would set for a bot with a LINE channel and a model. A newcomer has none of it.
NEWCOMER = dict.fromkeys(
    (
        *("LINE_CHANNEL_SECRET", "LINE_CHANNEL_ACCESS_TOKEN", "LINE_API_BASE_URL", "LINE_DATA_BASE_URL"),
        *("LLM_API_KEY", "LLM_BASE_URL", "LLM_MODEL", "MODEL_CHECK_DAYS", "SEARCH_PROVIDER", "SEARXNG_URL"),
        *("ADMIN_USER_IDS", "ALLOWED_CHAT_IDS", "DATA_DIR"),
    )
)


@pytest.fixture
def make_playground(make_bot):
    return lambda **env: make_bot(real=True, command=["playground"], **NEWCOMER | env)


@pytest.fixture
def playground(make_playground):
    return make_playground().start()


@pytest.fixture
def live_playground(make_playground, model):
    return make_playground(LLM_API_KEY=model.api_key, LLM_BASE_URL=model.base_url).start()
