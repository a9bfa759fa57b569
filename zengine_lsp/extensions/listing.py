"""What the model is told of skills and subagents before it uses one."""

from zengine_lsp.extensions.library import Library
from zengine_lsp.extensions.templates import mentioned_agents

_SHORTEST_DESCRIPTION = 40


def skills_listing(library: Library, most_characters: int) -> str:
    """Every name, with the longest descriptions cut until they fit."""
    skills = library.skills_for_model
    if not skills:
        return "There are no skills any more."
    limit = max(len(skill.description) for skill in skills)
    while limit > _SHORTEST_DESCRIPTION:
        if sum(len(each.name) + len(each.description[:limit]) for each in skills) < most_characters:
            break
        limit = limit * 3 // 4
    lines = (
        f"- {each.name}: {each.description[:limit]}{'…' if each.description[limit:] else ''}"
        for each in skills
    )
    heading = "These are all the skills. When a task fits one, load it with Skill before you begin."
    return "\n".join([heading, *lines])


def agent_reminders(text: str, library: Library) -> tuple[str, ...]:
    """A note for each `@agent-name` in the user's words that names a subagent."""
    agents = filter(None, map(library.agent, mentioned_agents(text)))
    return tuple(
        f"The user names the subagent {agent.name}. Give it that work: call Agent with "
        f'subagent_type "{agent.name}".'
        for agent in dict.fromkeys(agents)
    )
