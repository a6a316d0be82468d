# Create the app from this at api.slack.com/apps, install it, and invite it to each channel that gets alerts.
display_information:
  name: regate
  description: Says when an ML model's verdict changes
features:
  bot_user:
    display_name: regate
oauth_config:
  scopes:
    bot:
      - chat:write
      # The next two are for mentioning owners, for mayWaive by e-mail address, and for approvals.
      - users:read
      - users:read.email
# Only for the buttons. They also need an app-level token with the scope connections:write.
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
